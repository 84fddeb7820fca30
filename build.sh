#!/usr/bin/env bash
# Builds kubectl-autoscale, and runs the scripts in tests/tools/ and packaging/ by name.
set -euo pipefail
cd "$(dirname "$0")"
source tests/tools/common.bash

usage() {
  echo "usage: ./build.sh [VERB [ARGUMENT...]]"
  printf '  %-10s %s\n' "(none)" "Build the static binary, build/kubectl-autoscale." \
    asan "Build build/asan/kubectl-autoscale, with AddressSanitizer and UBSan." \
    tsan "Build build/tsan/kubectl-autoscale, with ThreadSanitizer."
  local script
  shopt -s nullglob
  for script in tests/tools/*.sh packaging/*.sh; do
    printf '  %-10s %s\n' "$(basename "$script" .sh)" "$(sed -n '2s/^# //p' "$script")"
  done
}

verb=${1:-static}
case $verb in
static | asan | tsan) build "$verb" "${@:2}" ;;
help | -h | --help) usage ;;
*)
  for script in {tests/tools,packaging}/"$verb".sh; do
    [[ ! -f $script ]] || exec bash "$script" "${@:2}"
  done
  echo "build.sh: unknown verb '$verb'" >&2
  usage >&2
  exit 2
  ;;
esac
