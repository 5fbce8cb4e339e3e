#!/usr/bin/env bash
# Installs all that test/real.sh runs reprise against.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=test/env.sh
. test/env.sh
need_packages promtool:prometheus sbatch:slurm-wlm munged:munge zsh:zsh fish:fish \
	chromium:chromium firefox-esr:firefox-esr pdftotext:poppler-utils
need_node_packages
test/install.sh python vllm llama aiperf routers
