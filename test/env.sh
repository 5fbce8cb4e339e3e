# shellcheck shell=bash
# Settings shared by the test scripts. Source it.
export REPRISE_TEST_CACHE=${REPRISE_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/reprise-test}
# Keep the outside programs on loopback.
export DO_NOT_TRACK=1 VLLM_NO_USAGE_STATS=1 LMCACHE_TRACK_USAGE=false VLLM_HOST_IP=127.0.0.1
unset PYTHONDONTWRITEBYTECODE # or every start compiles PyTorch again
# Property tests draw the same cases each time. Set another seed to explore.
export RAPID_SEED=${RAPID_SEED:-1}

# need_packages COMMAND:PACKAGE... installs the Debian packages whose commands are missing.
need_packages() {
	local pair missing=()
	for pair in "$@"; do
		command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_node_packages installs the JavaScript tools. Node finds them only in the checkout, so call it from the top of that.
need_node_packages() {
	[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --silent --ignore-scripts --no-audit
}
