#!/usr/bin/env bash
# Builds the Dockerfile with buildah and replays from the image, then has a real Kubernetes API server check the
# example Job. It takes root and about 3 minutes. It pulls no image: this machine's Go stands in for the base.
# usage: test/container.sh
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=test/env.sh
. test/env.sh
need_packages buildah:buildah openssl:openssl curl:curl
test/install.sh kubernetes
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT

export BUILDAH_ISOLATION=chroot
image() { buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs "$@"; }

go mod download
base=$(image from scratch)
for file in /bin/sh /bin/mkdir /etc/ssl/certs/ca-certificates.crt $(ldd /bin/sh /bin/mkdir | grep -o '/[^ ]*\.so[^ ]*'); do
	image copy -q "$base" "$(realpath "$file")" "$file" >/dev/null
done
mkdir "$work/tmp"
image copy -q "$base" "$work/tmp" /tmp >/dev/null
image config --env PATH=/usr/local/go/bin:/bin --env GOMODCACHE=/modules --env GOCACHE=/cache --env GOPROXY=off "$base"
image commit -q "$base" go-base >/dev/null
image build -q --pull-never --build-arg GO_IMAGE=go-base --tag reprise --volume "$(go env GOROOT):/usr/local/go:ro" \
	--volume "$(go env GOMODCACHE):/modules" --volume "$(go env GOCACHE):/cache" . >/dev/null

container=$(image from --pull-never reprise)
go build -o "$work/reprise" .
"$work/reprise" sim --tp 8 --port 25990 2>/dev/null &
until curl -sf http://127.0.0.1:25990/health; do sleep 0.2; done
image run "$container" -- /usr/local/bin/reprise run --url http://127.0.0.1:25990 --traces synth --shrink 16 \
	--users 2 --duration 3 --timing none --json >"$work/summary.json"
grep -q '"valid": true' "$work/summary.json"
echo "the image replays"

bin=$REPRISE_TEST_CACHE/kubernetes/bin
openssl genrsa -out "$work/key.pem" 2048 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,tester,1,system:masters" >"$work/tokens.csv"
"$bin/etcd" --data-dir "$work/etcd" --listen-client-urls http://127.0.0.1:25991 \
	--advertise-client-urls http://127.0.0.1:25991 --listen-peer-urls http://127.0.0.1:25992 2>"$work/etcd.log" &
"$bin/kube-apiserver" --etcd-servers http://127.0.0.1:25991 --bind-address 127.0.0.1 --secure-port 25993 \
	--advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir "$work/certs" \
	--token-auth-file "$work/tokens.csv" --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer test \
	--service-account-key-file "$work/key.pem" --service-account-signing-key-file "$work/key.pem" 2>"$work/api.log" &
api=$!
kube() {
	"$bin/kubectl" --kubeconfig /dev/null --cache-dir "$work/kube" --server https://127.0.0.1:25993 --token "$token" \
		--certificate-authority "$work/certs/apiserver.crt" "$@"
}
for _ in $(seq 60); do
	kube get namespace default >/dev/null 2>&1 && break
	sleep 1
done
kube label namespace default pod-security.kubernetes.io/warn=restricted >/dev/null
kube apply --validate=strict --warnings-as-errors -f examples/kubernetes/job.yaml
if sed 's/backoffLimit/backofLimit/' examples/kubernetes/job.yaml | kube apply --validate=strict -f - >/dev/null 2>&1; then
	echo "the API server took a misspelt field, so it checks nothing" >&2
	exit 1
fi
kill -KILL "$api" # without etcd it would take a minute to stop
