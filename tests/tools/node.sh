#!/usr/bin/env bash
# Run tests/node/NAME.bats on a real kubelet, in an emulated guest: node [NAME...] [--filter REGEX]
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/programs.bash"
source "$ROOT/tests/node/install.bash"
[[ -z ${BINARY:-} ]] || BINARY=$(realpath "$BINARY")
cd "$ROOT"

files=() options=()
while (($#)); do
  case $1 in
  --filter) options+=(--filter "${2:?--filter needs a regular expression}") && shift ;;
  -*) die "unknown option $1" ;;
  *) files+=("tests/node/$(basename "$1" .bats).bats") ;;
  esac
  shift
done
((${#files[@]})) || files=(tests/node/*.bats)
for file in "${files[@]}"; do [[ -f $file ]] || die "there is no $file"; done

need bats
need_programs
need_guest
[[ -n ${BINARY:-} ]] || build static
export BINARY=${BINARY:-$ROOT/build/kubectl-autoscale}

lab=build/node status=0
mkdir -p build
say "Starting the guest. Logs are in $lab, and its console is guest.log."
tests/tools/sandbox "$lab" bats --tap --timing --print-output-on-failure "${options[@]}" "${files[@]}" </dev/null 2>&1 |
  tee "$lab.tap" || status=$?
rm -f "$lab/guest.img"
passed=$(grep -ac '^ok' "$lab.tap" || true) failed=$(grep -ac '^not ok' "$lab.tap" || true)
((failed > 0 || (status == 0 && passed > 0))) || die "no test ran, or bats ended with status $status"
tally "$passed" "$failed"
