#!/usr/bin/env bash
# Plays real traces against the simulator under the AgentX scenario, with reprise and with AIPerf, and compares them.
# It needs 10 GB of memory, and takes about a quarter of an hour, most of it idle.
# usage: REPRISE_TRACES=FOLDER test/agentx.sh
REPRISE_LONG=1 exec "$(dirname "$0")/real.sh" -timeout 1h -parallel 8 -run AgentX
