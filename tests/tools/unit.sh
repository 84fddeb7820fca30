#!/usr/bin/env bash
# Run the unit tests, tests/unit/NAME_test.c, under AddressSanitizer and UBSan: unit [NAME...]
set -euo pipefail
shopt -s nullglob
source "$(dirname "$0")/common.bash"
cd "$ROOT"

(($#)) || set -- tests/unit/*_test.c
(($#)) || die "there are no tests in tests/unit"
names=() sources=()
for name; do
  name=$(basename "$name" .c)
  name=${name%_test}
  [[ -f tests/unit/${name}_test.c ]] || die "there is no tests/unit/${name}_test.c"
  names+=("$name") sources+=("tests/unit/${name}_test.c")
done
need /usr/include/cmocka.h:libcmocka-dev
need_declared "${sources[@]}"
build asan "${names[@]/#/build/asan/unit/}"

passed=0 failed=0
for name in "${names[@]}"; do
  log=build/asan/unit/$name.log status=0
  UBSAN_OPTIONS=print_stacktrace=1 timeout 600 "build/asan/unit/$name" </dev/null >"$log" 2>&1 || status=$?
  ok=$(grep -acF '[       OK ]' "$log" || true)
  started=$(grep -acF '[ RUN      ]' "$log" || true)
  passed=$((passed + ok))
  if ((status == 0 && ok > 0 && ok == started)); then
    echo "ok     $name ($ok tests)"
  else
    # A leak report or a crash can fail the program without failing any one test.
    failed=$((failed + (started > ok ? started - ok : 1)))
    echo "not ok $name (exit status $status)"
    grep -avF '[       OK ]' "$log" || true
  fi
done
tally "$passed" "$failed"
