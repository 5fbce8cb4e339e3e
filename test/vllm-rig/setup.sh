#!/bin/sh
# Installs the makers' vLLM wheel, less the GPU-only extras, into a new venv.
# usage: VENV=path/to/venv [PYTHON=python3.12] ./setup.sh
set -eu
here=$(cd "$(dirname "$0")" && pwd)
uv venv --python "${PYTHON:-python3.12}" "${VENV:?}"
uv pip install -q --python "$VENV" --excludes "$here/excludes.txt" vllm==0.35.0
