#!/usr/bin/env bash
# Profiles real vLLM with three shapes of step, with and without a host tier, and real llama.cpp. Holds what each profile
# alone predicts against agents' traffic on that server. About 40 minutes, on a machine that does nothing else.
# usage: REPRISE_TRACES=FOLDER [REPRISE_KEEP=DIR] [REPRISE_SLOWER=3] test/profile.sh
# DIR keeps the profiles and the runs. REPRISE_SLOWER multiplies the times of decode steps, for a machine that is busy.
REPRISE_LONG=1 exec "$(dirname "$0")/real.sh" -run 'ProfileAlone' -timeout 2h
