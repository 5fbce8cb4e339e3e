#!/usr/bin/env bash
# Tests against sglang-router, Dynamo, data-parallel vLLM and SGLang, none of which needs a GPU. About 7 minutes.
# Some of them listen on every address, so they run in a network of their own, which takes root.
# usage: test/fleets.sh [go test flags]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=test/env.sh
. test/env.sh
need_packages ip:iproute2
test/install.sh routers vllm dynamo sglang
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export REPRISE=$work/reprise REPRISE_FLEETS=1 REPRISE_MODEL=$work/model
"$REPRISE_TEST_CACHE/vllm/bin/hf" download --quiet --local-dir "$REPRISE_MODEL" HuggingFaceTB/SmolLM2-135M-Instruct \
	config.json generation_config.json tokenizer.json tokenizer_config.json >/dev/null
CGO_ENABLED=0 go build -o "$REPRISE" .
go test -tags real -c -o "$work/real.test" ./test/real
cd test/real
HF_HUB_OFFLINE=1 unshare -n sh -c 'ip link set lo up && exec "$@"' sh "$work/real.test" -test.v -test.run Fleet "$@"
