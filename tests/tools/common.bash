# Sourced by every build and test script: where things are, and how missing programs get installed.
# shellcheck disable=SC2034 # the variables are for the scripts that source this file

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/kubectl-autoscale
VERSION=$(sed -n 's/^VERSION := //p' "$ROOT/Makefile")
[[ :$PATH: == *:/usr/sbin:* ]] || PATH=$PATH:/usr/sbin:/sbin

say() { echo "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

have() {
  if [[ $1 == /* ]]; then compgen -G "$1" >/dev/null; else command -v "$1" >/dev/null; fi
}

# need WHAT[:PACKAGE]...: WHAT is a command or an absolute path (a glob will do); PACKAGE is the Debian package that
# has it, by default of the same name. Installs what is missing, or names it where there is no apt.
need() {
  local item missing=() packages=() sudo=()
  for item; do
    have "${item%%:*}" || missing+=("${item%%:*}") packages+=("${item#*:}")
  done
  ((${#missing[@]})) || return 0
  local manual="missing ${missing[*]}: install it (on Debian: apt-get install ${packages[*]}) and run this again"
  have apt-get || die "$manual"
  if ((EUID != 0)); then
    have sudo || die "$manual"
    sudo=(sudo)
  fi
  say "Installing with apt: ${packages[*]}"
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update </dev/null >&2 || say "apt-get update failed; using the package lists at hand"
  "${apt[@]}" install -y --no-install-recommends "${packages[@]}" </dev/null >/dev/null || die "$manual"
}

# need_declared FILE...: calls need with the words of each "# needs: ..." or "// needs: ..." line in the files.
need_declared() {
  local words
  read -r -d '' -a words < <(sed -nE 's,^(#|//) needs: ,,p' "$@") || true
  need "${words[@]}"
}

# private_apt DIR TYPE ARGUMENT...: runs apt-get in DIR, on package lists of its own for this machine's Debian release.
# TYPE is deb or deb-src. APT_ARCHITECTURE chooses another machine's packages. Needs no root and changes nothing.
private_apt() (
  mkdir -p "$1"/{lists/partial,cache,none} && cd "$1" || exit
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  apt-get indextargets --no-release-info --format "$2 \$(REPO_URI) \$(RELEASE) \$(COMPONENT)" "Release: $release" |
    sort -u >sources.list
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/none"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o "APT::Sandbox::User=$(id -un)")
  [[ -z ${APT_ARCHITECTURE:-} ]] || apt+=(-o "APT::Architecture=$APT_ARCHITECTURE" -o Dir::State::Status=/dev/null)
  "${apt[@]}" update >&2 && "${apt[@]}" "${@:3}" >&2
)

# build VARIANT [MAKE ARGUMENT...]: VARIANT is static, asan or tsan. See the Makefile for what can be overridden.
build() {
  need make gcc ar:binutils flock:util-linux /usr/include/stdio.h:libc6-dev
  [[ $1 != static || -n ${CC:-} ]] || need musl-gcc:musl-tools
  "$ROOT/vendor/fetch.sh" || return
  mkdir -p "$ROOT/build"
  flock -o "$ROOT/build/lock" make -C "$ROOT" --no-print-directory -s -j "$(nproc)" "VARIANT=$1" "${@:2}"
}

# check NAME COMMAND...: runs one check, and counts it in `passed` or `failed`.
check() {
  if "${@:2}"; then
    echo "ok     $1" && passed=$((passed + 1))
  else
    echo "not ok $1" && failed=$((failed + 1))
  fi
}

# tally PASSED FAILED: prints the counts, and adds them to the total that `./build.sh test` ends with.
tally() {
  [[ -z ${TALLY:-} ]] || echo "$1 $2" >>"$TALLY"
  echo "$(basename "$0" .sh): $1 ok, $2 not ok"
  (($2 == 0))
}
