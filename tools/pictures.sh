#!/usr/bin/env bash
# Draws the manual's pictures again, from pages that the program makes now. It needs Node and Chromium, and 2 minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=test/env.sh
. test/env.sh
need_packages chromium:chromium
need_node_packages
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/reprise" .

"$work/reprise" demo --out "$work/demo"
"$work/reprise" size --agents 300 --model Qwen/Qwen3.5-397B-A17B-FP8 --gpu-hour-price h200=3,b200=5,b300=6.5 --out "$work/size"
"$work/reprise" traces stats synth --html "$work/workload.html"

mkdir -p docs/images
node tools/picture.js "$work/demo/report.html" '#frontier' docs/images/sweep.png
node tools/picture.js "$work/demo/report.html#cell=tp4_users64_offloadoff" '#latency + .terms' docs/images/run.png
node tools/picture.js "$work/size/size.html" 'figure' docs/images/size.png
node tools/picture.js "$work/workload.html" '#traces' docs/images/workload.png
