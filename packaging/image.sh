#!/usr/bin/env bash
# Write the controller's image as an OCI archive in build/image, with no container daemon: image [amd64 | arm64]
set -euo pipefail
source "$(dirname "$0")/common.bash"

architecture=${1:-$(debian_architecture)}
root=build/image/root layout=build/image/layout archive=build/image/kubectl-autoscale-$VERSION-$architecture.tar
need jq '/usr/share/ca-certificates/mozilla/*.crt:ca-certificates'
binary=$(binary_for "$architecture")
rm -rf "$root" "$layout" && mkdir -p "$root/etc/ssl/certs" "$layout/blobs/sha256"

# The Dockerfile copies this folder too. Mozilla's roots, since the machine's own bundle may hold private ones.
install -m 755 "$binary" "$root"
awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
add_notices "$root/licenses"
install -m 644 /usr/share/doc/ca-certificates/copyright "$root/licenses/ca-certificates.txt"

# add_blob MEDIA-TYPE: stores standard input, and prints its descriptor.
add_blob() {
  local blob=$layout/blob sum size
  cat >"$blob"
  sum=$(checksum "$blob") size=$(wc -c <"$blob")
  mv "$blob" "$layout/blobs/sha256/$sum"
  echo "{\"mediaType\": \"application/vnd.oci.image.$1\", \"digest\": \"sha256:$sum\", \"size\": $size}"
}

layer=$(pack "$root" | gzip -9 -n | add_blob layer.v1.tar+gzip)
config=$(jq -cn --arg architecture "$architecture" --arg version "$VERSION" --arg sum "$(checksum <(pack "$root"))" '{
  architecture: $architecture, os: "linux", rootfs: {type: "layers", diff_ids: ["sha256:\($sum)"]},
  config: {User: "65532:65532", Entrypoint: ["/kubectl-autoscale"], Cmd: ["run"], Labels: {
    "org.opencontainers.image.title": "kubectl-autoscale", "org.opencontainers.image.version": $version,
    "org.opencontainers.image.licenses": "Apache-2.0"}}}' | add_blob config.v1+json)
manifest=$(jq -cn --argjson config "$config" --argjson layer "$layer" '{schemaVersion: 2,
  mediaType: "application/vnd.oci.image.manifest.v1+json", config: $config, layers: [$layer]}' | add_blob manifest.v1+json)
jq -c --arg version "$VERSION" '{schemaVersion: 2, manifests: [. + {annotations: {
  "org.opencontainers.image.ref.name": $version, "io.containerd.image.name": "localhost/kubectl-autoscale:\($version)"}}]}' \
  <<<"$manifest" >"$layout/index.json"
echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
pack "$layout" >"$archive"
rm -r "$layout"
echo "$archive"
