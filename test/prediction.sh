#!/usr/bin/env bash
# Sweeps real vLLM, calibrates on two cells, and holds the predictions of the other ten against it. About 11 minutes.
# usage: REPRISE_TRACES=FOLDER [REPRISE_KEEP=DIR] test/prediction.sh      DIR keeps the measured sweep for another time
REPRISE_LONG=1 exec "$(dirname "$0")/real.sh" -run PredictionsHold
