# zig, whose clang links for macOS with no SDK, and brings musl 1.2.5 for Linux.

ZIG_VERSION=0.13
ZIG=$CACHE/zig-$ZIG_VERSION/bin/zig

need_zig() (
  exec 9>"$CACHE/zig.lock" && flock 9
  [[ ! -x $ZIG ]] || exit 0
  have micromamba || die "missing zig $ZIG_VERSION: install micromamba, which gets it from conda-forge, or link it at $ZIG"
  say "Installing zig $ZIG_VERSION from conda-forge into ${ZIG%/bin/zig}"
  micromamba create -y -q -p "${ZIG%/bin/zig}" --override-channels -c conda-forge "zig=$ZIG_VERSION" >&2
)

# build_with_zig TARGET MAKE-ARGUMENT...: zig keeps a cache of its own.
build_with_zig() {
  need_zig || return
  CC="$ZIG cc -target $1" AR="$ZIG ar" build static CCACHE= "${@:2}"
}
