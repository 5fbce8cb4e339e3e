#!/usr/bin/env bash
# Replays the same traces against llama.cpp with reprise and with AIPerf, in turn, and compares their figures.
# It needs Linux and two idle cores, and takes about 8 minutes.
# usage: REPRISE_TRACES=FOLDER test/agreement.sh
REPRISE_LONG=1 exec "$(dirname "$0")/real.sh" -run TestFiguresAgreeWithAIPerf
