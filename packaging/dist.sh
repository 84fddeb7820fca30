#!/usr/bin/env bash
# Write reproducible archives, the chart, checksums and a krew manifest to build/dist: dist [amd64] [arm64] [darwin-amd64] [darwin-arm64]
set -euo pipefail
source "$(dirname "$0")/common.bash"

out=build/dist
# Where the archives will be published, for the krew manifest.
release_url=${RELEASE_URL:-file://$ROOT/$out}
(($#)) || set -- amd64 arm64 darwin-amd64 darwin-arm64
rm -rf "$out" && mkdir -p "$out"

cat >"$out/autoscaler.yaml" <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: autoscaler
spec:
  version: v$VERSION
  shortDescription: Right-size and autoscale workloads and nodes
  description: |
    Recommends CPU and memory requests from real usage, scales workloads on
    load down to zero, and explains every autoscaler in the cluster.
  caveats: |
    For completion, and to type "kubectl autoscale status" as well, add this
    to your shell's start-up file:
      eval "\$(kubectl autoscaler shell-init)"
  platforms:
END

for platform; do
  architecture=${platform#darwin-}
  case $platform in
  darwin-amd64 | darwin-arm64) system=darwin binary=$(darwin_binary_for "$architecture") ;;
  *) system=linux binary=$(binary_for "$architecture") ;;
  esac
  name=kubectl-autoscale-$VERSION-$system-$architecture
  # No links, because krew refuses an archive that has any. shell-init makes them.
  install -D -m 755 -t "$out/stage/$name" "$binary"
  cp -r LICENSE README.md completions docs "$out/stage/$name"
  add_notices "$out/stage/$name/licenses"
  pack "$out/stage" | gzip -9 -n >"$out/$name.tar.gz"
  rm -r "$out/stage"
  cat >>"$out/autoscaler.yaml" <<END
  - selector:
      matchLabels: {os: $system, arch: $architecture}
    uri: $release_url/$name.tar.gz
    sha256: $(checksum "$out/$name.tar.gz")
    files:
    - {from: $name/kubectl-autoscale, to: .}
    - {from: $name/LICENSE, to: .}
    - {from: $name/licenses, to: .}
    bin: kubectl-autoscale
END
done
./build.sh chart >/dev/null
cp "build/chart/kubectl-autoscale-$VERSION.tgz" "$out"
(cd "$out" && sha256sum -- *.tar.gz *.tgz >SHA256SUMS)
ls "$out"/*
