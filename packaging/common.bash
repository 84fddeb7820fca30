# What the archives, the image and `install` share: a binary for each architecture, notices, and a reproducible tar.
source "$(dirname "${BASH_SOURCE[0]}")/../tests/tools/common.bash"
source "$ROOT/tests/tools/programs.bash"
source "$ROOT/tests/tools/zig.bash"
cd "$ROOT" || exit
umask 022
export LC_ALL=C

# binary_for ARCHITECTURE: builds it, and prints its path. Another machine's takes Debian's cross compiler and musl.
binary_for() {
  local cpu
  case $1 in
  "$(debian_architecture)")
    build static >&2 && echo build/kubectl-autoscale
    return
    ;;
  amd64) cpu=x86_64 ;;
  arm64) cpu=aarch64 ;;
  *) die "unknown architecture '$1': choose amd64 or arm64" ;;
  esac
  local musl=$CACHE/musl-$1 tools=$cpu-linux-gnu
  need "$tools-gcc:gcc-${tools/_/-}" apt-get:apt
  if [[ ! -f $musl/specs ]]; then
    say "Unpacking Debian's musl for $1 into $musl"
    APT_ARCHITECTURE=$1 unpack_debian "$musl" musl-dev
    sed "s,/usr/,$musl/root/usr/,g" "$musl/root/usr/lib/$cpu-linux-musl/musl-gcc.specs" >"$musl/specs"
  fi
  CC="$tools-gcc -specs $musl/specs" AR=$tools-ar build static "BUILD=build/$1" >&2 && echo "build/$1/kubectl-autoscale"
}

# darwin_binary_for ARCHITECTURE: the same for macOS. The linker signs it ad hoc, as Apple's processors demand.
darwin_binary_for() {
  local cpu=${1/amd64/x86_64}
  build_with_zig "${cpu/arm64/aarch64}-macos" SYSTEM=darwin "BUILD=build/darwin-$1" >&2 && echo "build/darwin-$1/kubectl-autoscale"
}

# add_notices DIR: our licence, and those of what is linked into the binary. The last two are where Debian keeps them.
add_notices() {
  local pair
  for pair in LICENSE:kubectl-autoscale vendor/src/{bearssl/LICENSE.txt:bearssl,jsmn/LICENSE:jsmn,libyaml/License:libyaml} \
    vendor/src/zlib/LICENSE:zlib /usr/share/doc/musl-dev/copyright:musl /usr/share/common-licenses/Apache-2.0:Apache-2.0; do
    if [[ -f ${pair%:*} ]]; then
      install -D -m 644 "${pair%:*}" "$1/${pair#*:}.txt"
    else
      say "warning: there is no ${pair%:*}; add that notice before you pass this build on"
    fi
  done
}

# pack DIR: writes a tar of its contents that depends on nothing else. The default date is 1980-01-01.
pack() {
  find "$1" -mindepth 1 -maxdepth 1 -printf '%P\n' | sort |
    tar -c -C "$1" -T - --format ustar --sort name --owner 0 --group 0 --numeric-owner --mode u=rwX,go=rX \
      --mtime "@${SOURCE_DATE_EPOCH:-315532800}"
}

checksum() { sha256sum <"$1" | cut -d ' ' -f 1; }
