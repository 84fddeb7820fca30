# The packages, each used outside the checkout against the real server.
# needs: file git skopeo umoci readelf:binutils qemu-aarch64:qemu-user
# builds: dist image
# slow
# release

load lib/all

setup_file() {
  cluster_up kcm kubelet metrics
  install_vpa_crds
}

setup() {
  use_namespace
  add_deployment web
  add_vpa web
  eventually ready_replicas_are web 1
  DIST=$ROOT/build/dist VERSION=$(sed -n 's/^VERSION := //p' "$ROOT/Makefile")
  NATIVE=kubectl-autoscale-$VERSION-linux-$(dpkg --print-architecture)
  cd "$BATS_TEST_TMPDIR" || return
}

does_its_job() { # COMMAND...
  eventually says '"web"' "$@" recommend deploy/web -o json
  "$@" run --once
  condition_is vpa/web RecommendationProvided True
}

@test "each archive matches its checksums, and holds a static binary of at most 1.5 MiB and the notices" {
  (cd "$DIST" && sha256sum --check SHA256SUMS)
  for architecture in amd64:X86-64 arm64:AArch64; do
    name=kubectl-autoscale-$VERSION-linux-${architecture%:*}
    assert_contains "$(<"$DIST/autoscaler.yaml")" "$name.tar.gz
    sha256: $(sha256sum <"$DIST/$name.tar.gz" | cut -d ' ' -f 1)"
    tar -xf "$DIST/$name.tar.gz"
    prints '' find "$name" -type l
    headers=$(readelf --file-header --program-headers "$name/kubectl-autoscale")
    assert_contains "$headers" "${architecture#*:}"
    assert_lacks "$headers" INTERP
    assert_between "$(wc -c <"$name/kubectl-autoscale")" 1 1572864
    ls "$name"/licenses/{Apache-2.0,musl,bearssl,jsmn,libyaml,zlib}.txt
  done
  says "kubectl-autoscale-$VERSION.tgz" cat "$DIST/SHA256SUMS"
  says "image: x:$VERSION" helm template main "$DIST/kubectl-autoscale-$VERSION.tgz" --set image.repository=x
  kubectl annotate --local -f "$DIST/autoscaler.yaml" parsed=yes -o json >manifest.json
  assert_json "$(<manifest.json)" '.metadata.name == "autoscaler" and (.spec.platforms | length) == 4'
}

@test "the archives for macOS hold executables for each processor" {
  for architecture in amd64:x86_64 arm64:arm64; do
    name=kubectl-autoscale-$VERSION-darwin-${architecture%:*}
    tar -xf "$DIST/$name.tar.gz"
    says "Mach-O 64-bit ${architecture#*:} executable" file "$name/kubectl-autoscale"
    assert_between "$(wc -c <"$name/kubectl-autoscale")" 1 1572864
    grep -q scalepolicies.kubectl-autoscale.dev "$name/kubectl-autoscale"
    assert_contains "$(<"$DIST/autoscaler.yaml")" "{os: darwin, arch: ${architecture%:*}}"
  done
}

@test "the archive's binary works as kubectl autoscale" {
  tar -xf "$DIST/$NATIVE.tar.gz"
  eval "$("$NATIVE/kubectl-autoscale" shell-init)"
  does_its_job kubectl autoscale
}

@test "the arm64 binary works under qemu" {
  tar -xf "$DIST"/*-linux-arm64.tar.gz --strip-components 1
  does_its_job qemu-aarch64 ./kubectl-autoscale
}

@test "a fresh clone installs a working plugin, and makes the very same archive" {
  git init -q --bare origin
  git --git-dir origin --work-tree "$ROOT" add --all
  git --git-dir origin --work-tree "$ROOT" -c user.name=test -c user.email=test@example.com commit -qm Snapshot
  git clone -q "file://$PWD/origin" clone
  CCACHE_DISABLE=1 DESTDIR=$PWD/staged PREFIX=/opt/tools clone/build.sh install
  clone/build.sh dist "${NATIVE##*-}"
  cmp {clone/build/dist,"$DIST"}/"$NATIVE.tar.gz"
  cmp {clone/build/dist,"$DIST"}/"kubectl-autoscale-$VERSION.tgz"
  rm -rf clone
  prints 'kubectl-autoscale kubectl-autoscaler kubectl_complete-autoscaler' env LC_ALL=C sh -c 'cd staged/opt/tools/bin; echo *'
  ls staged/opt/tools/share/{bash-completion/completions/,zsh/site-functions/_}kubectl-autoscale
  PATH=$PWD/staged/opt/tools/bin:$PATH
  does_its_job kubectl autoscaler
}

@test "the unpacked image runs as the controller, read-only, with only a service account's files" {
  archive=$ROOT/build/image/kubectl-autoscale-$VERSION-${NATIVE##*-}.tar
  skopeo --insecure-policy copy "oci-archive:$archive" oci:layout:test
  umoci unpack --rootless --image layout:test bundle
  assert_json "$(skopeo inspect --config oci:layout:test)" '.config.User == "65532:65532"'
  mapfile -t command < <(jq -r '.process.args[]' bundle/config.json)
  assert_between "$(grep -c 'BEGIN CERTIFICATE' bundle/rootfs/etc/ssl/certs/ca-certificates.crt)" 100 1000

  account=bundle/rootfs/var/run/secrets/kubernetes.io/serviceaccount
  mkdir -p "$account" && cp "$LAB/ca.crt" "$account" && echo kubectl-autoscale >"$account/namespace"
  kubectl --kubeconfig "$(controller_kubeconfig)" config view --raw -o 'jsonpath={.users[0].user.token}' >"$account/token"
  mount --bind -o ro bundle/rootfs bundle/rootfs
  spawn image env -i KUBERNETES_SERVICE_HOST="$NODE_IP" KUBERNETES_SERVICE_PORT=6443 \
    "$(command -v unshare)" --map-user 65532 --map-group 65532 --root bundle/rootfs "${command[@]}"
  eventually condition_is vpa/web RecommendationProvided True
  stop image TERM
  umount bundle/rootfs
  prints 0 exit_status_of image
}
