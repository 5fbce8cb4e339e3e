#!/usr/bin/env bash
# Checks every generated command against the real parsers of vLLM, LMCache and SGLang.
# It starts an LMCache server on loopback, on the ports 5555 and 8080 that `reprise recipe` prints.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=test/env.sh
. test/env.sh
test/install.sh vllm parsers
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
go build -o "$TMPDIR/reprise" .
"$REPRISE_TEST_CACHE/vllm/bin/python" test/recipes/check.py "$TMPDIR/reprise" vllm
"$REPRISE_TEST_CACHE/parsers/bin/python" test/recipes/check.py "$TMPDIR/reprise" others
"$REPRISE_TEST_CACHE/vllm/bin/python" test/recipes/families.py "$TMPDIR/reprise" vllm
"$REPRISE_TEST_CACHE/parsers/bin/python" test/recipes/families.py "$TMPDIR/reprise" lmcache
"$REPRISE_TEST_CACHE/parsers/bin/python" test/recipes/families.py "$TMPDIR/reprise" sglang
