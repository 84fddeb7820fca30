# The real programs that the end-to-end tests run. They live in the user's cache, so all checkouts share them.

KUBERNETES_VERSION=${KUBERNETES_VERSION:-1.34.3}
KUBERNETES_RELEASES=${KUBERNETES_RELEASES:-https://dl.k8s.io/release}
KUBERNETES_PROGRAMS=(kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubectl)
PROGRAMS=$CACHE/programs-$KUBERNETES_VERSION

# debian_architecture: prints this machine's, which is also Go's name for it.
debian_architecture() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'; }

# lacks PROGRAM...: true if one is neither in KUBEBUILDER_ASSETS nor in the cache.
lacks() {
  local program
  for program; do
    [[ -x ${KUBEBUILDER_ASSETS:-$PROGRAMS}/$program || -x $PROGRAMS/$program ]] || return 0
  done
  return 1
}

kubernetes_from_conda() { # SCRATCH
  have micromamba || return
  say "Installing Kubernetes $KUBERNETES_VERSION from conda-forge into $PROGRAMS"
  micromamba create -y -q -p "$1/env" --override-channels -c conda-forge \
    kubernetes-{server,client}="$KUBERNETES_VERSION" >&2 || return
  mv "${KUBERNETES_PROGRAMS[@]/#/$1/env/bin/}" "$PROGRAMS"
}

kubernetes_from_release() { # SCRATCH
  local program url
  say "Downloading Kubernetes $KUBERNETES_VERSION from $KUBERNETES_RELEASES into $PROGRAMS"
  for program in "${KUBERNETES_PROGRAMS[@]}"; do
    url=$KUBERNETES_RELEASES/v$KUBERNETES_VERSION/bin/linux/$(debian_architecture)/$program
    curl -fsSL --max-time 900 -o "$1/$program" "$url" -o "$1/sum" "$url.sha256" --fail-early ||
      die "cannot download $url: install micromamba, or set KUBEBUILDER_ASSETS to a folder that has $program"
    sha256sum --check --status <<<"$(<"$1/sum")  $1/$program" || die "$url does not match its published checksum"
    chmod +x "$1/$program"
    mv "$1/$program" "$PROGRAMS"
  done
}

# Debian 12's jq 1.6 will do, but it takes 15 times as long to start, and the tests start it thousands of times.
jq_from_conda() {
  have micromamba || return 0
  say "Installing jq from conda-forge into $PROGRAMS"
  micromamba create -y -q -p "$PROGRAMS/jq-env" --override-channels -c conda-forge 'jq>=1.7' >&2 || return 0
  ln -sf jq-env/bin/jq "$PROGRAMS/jq"
}

# unpack_debian DIR PACKAGE...: unpacks packages into DIR/root. Installing them would start their services.
unpack_debian() {
  local package
  private_apt "$1" deb download "${@:2}" || die "cannot download Debian's ${*:2}"
  for package in "$1"/*.deb; do dpkg -x "$package" "$1/root"; done
}

install_programs() (
  exec 9>"$CACHE/programs.lock" && flock 9
  scratch=$(mktemp -d "$CACHE/scratch.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  if lacks "${KUBERNETES_PROGRAMS[@]}"; then
    kubernetes_from_conda "$scratch" || kubernetes_from_release "$scratch"
  fi
  if lacks jq; then jq_from_conda; fi
  if lacks etcd prometheus promtool; then
    have apt-get || die "missing etcd, prometheus or promtool: set KUBEBUILDER_ASSETS to a folder that has them"
    say "Unpacking Debian's etcd and Prometheus into $PROGRAMS"
    unpack_debian "$scratch" etcd-server prometheus
    mv "$scratch"/root/usr/bin/{etcd,prometheus,promtool} "$PROGRAMS"
  fi
  if lacks victoria-metrics; then
    have apt-get || die "missing victoria-metrics: set KUBEBUILDER_ASSETS to a folder that has it"
    say "Unpacking Debian's VictoriaMetrics into $PROGRAMS"
    unpack_debian "$scratch" victoria-metrics
    mv "$scratch/root/usr/bin/victoria-metrics" "$PROGRAMS"
  fi
)

# need_programs: installs all that a control plane and the test library use, and puts it on PATH.
need_programs() {
  need curl jq openssl python3 ip:iproute2 nft:nftables pgrep:procps unshare:util-linux flock:util-linux
  mkdir -p "$PROGRAMS"
  install_programs
  # Python's own folder, since a version manager's wrapper costs more than a stand-in's start.
  PATH=$(dirname "$(python3 -c 'import sys; print(sys.executable)')"):$PATH
  export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PROGRAMS:$PATH
}
