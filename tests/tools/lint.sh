#!/usr/bin/env bash
# Check format, clang-tidy, shellcheck, flake8 and, without a PATH, the structure: lint [PATH...]
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/sources.bash"
cd "$ROOT"
find_sources "$@"
passed=0 failed=0

# in_parallel COMMAND...: appends one file from standard input to each run. What a run prints shows only if it fails.
in_parallel() {
  xargs -r -d '\n' -P "$(nproc)" -I @FILE@ bash -c 'out=$("$@" 2>&1) || { echo "$out"; exit 1; }' - "$@"
}

tidy() {
  local flags
  read -r -a flags < <(make -s print-flags)
  printf '%s\n' "${c_files[@]}" | sed -n '/\.c$/p' | in_parallel clang-tidy --quiet @FILE@ -- "${flags[@]}"
}

check_shell() { printf '%s\n' "${shell_files[@]}" | in_parallel shellcheck -f gcc @FILE@; }

(($#)) || check structure env -u TALLY ./build.sh structure
if ((${#c_files[@]})); then
  need gcc make clang-format clang-tidy /usr/include/cmocka.h:libcmocka-dev
  vendor/fetch.sh
  check clang-format clang-format --dry-run --Werror "${c_files[@]}"
  check clang-tidy tidy
fi
if ((${#shell_files[@]})); then
  need shellcheck
  check shellcheck check_shell
fi
if ((${#python_files[@]})); then
  need flake8
  check flake8 flake8 "${python_files[@]}"
  mapfile -t typed < <(printf '%s\n' "${python_files[@]}" | grep -v '^tests/')
  if ((${#typed[@]})); then
    need mypy
    check mypy mypy --strict --cache-dir build/mypy "${typed[@]}"
  fi
fi
tally "$passed" "$failed"
