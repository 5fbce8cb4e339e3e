#!/usr/bin/env bash
# Takes the last commit as a newcomer would: a fresh clone, far from any other folder. It builds the release, runs
# the demo from its archive and from `go install`, and runs the tests with only Go and a few tools
# of the base system on PATH. About 8 minutes.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone -q "file://$(git -C "$(dirname "$0")" rev-parse --show-toplevel)" "$work/clone"
cd "$work/clone"

tools/release.sh v0.0.0-test "$work/dist"
(cd "$work/dist" && sha256sum --quiet -c checksums.txt)
name=reprise_0.0.0-test_$(go env GOOS)_$(go env GOARCH)
tar -C "$work" -xf "$work/dist/$name.tar.gz"
"$work/$name/reprise" version | grep -F v0.0.0-test
go version -m "$work/$name/reprise" | grep -q CGO_ENABLED=0
go version -m "$work/$name/reprise" | awk '$1 == "dep" {print $2, $3}' | while read -r module; do
	grep -qF "$module" "$work/$name/THIRD_PARTY_NOTICES.txt" || { echo "no notice for $module" >&2 && exit 1; }
done

mkdir "$work/path"
ln -s "$(go env GOROOT)/bin/go" "$work/path"
env PATH="$work/path" GOBIN="$work/bin" CGO_ENABLED=0 go install .
for program in "$work/$name/reprise" "$work/bin/reprise"; do
	cd "$(mktemp -d -p "$work")"
	env PATH="$work/path" "$program" demo
	test -s runs/demo/report.html
done

cd "$work/clone"
for tool in sh bash sleep sed grep chmod cat head ls mkdir rm seq touch wc; do ln -s "$(type -P "$tool")" "$work/path"; done
env -u REPRISE_TRACES -u REPRISE_LONG PATH="$work/path" CGO_ENABLED=0 go test ./...
