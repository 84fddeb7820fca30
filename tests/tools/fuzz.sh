#!/usr/bin/env bash
# Fuzz each parser, tests/fuzz/NAME.c, under sanitizers for FUZZ_SECONDS (300): fuzz [NAME...]
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/fuzz/seeds.bash"
cd "$ROOT"

(($#)) || set -- tests/fuzz/*.c
names=()
for name; do
  names+=("$(basename "$name" .c)")
  [[ -f tests/fuzz/${names[-1]}.c ]] || die "there is no tests/fuzz/${names[-1]}.c"
done
need clang jq openssl '/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-*.a:libclang-rt-dev'
# The libraries are instrumented too. Clang does not define the macro by which arenas know to poison their spare room.
build asan CC=clang BUILD=build/fuzz VENDOR_BUILD=build/fuzz EXTRA_LDFLAGS=-fsanitize=fuzzer \
  EXTRA_CFLAGS='-O1 -w -fsanitize=fuzzer-no-link,address -D__SANITIZE_ADDRESS__' "${names[@]/#/build/fuzz/targets/}"

passed=0 failed=0
for name in "${names[@]}"; do
  # The corpus grows from run to run.
  corpus=build/fuzz/corpus/$name log=build/fuzz/$name.log
  mkdir -p "$corpus" && (cd "$corpus" && "seed_$name")
  if "build/fuzz/targets/$name" "$corpus" -max_total_time="${FUZZ_SECONDS:-300}" -max_len=4096 -timeout=20 \
    -artifact_prefix="build/fuzz/$name-" >"$log" 2>&1; then
    echo "ok     $name ($(tail -n 1 "$log"))" && passed=$((passed + 1))
  else
    echo "not ok $name" && failed=$((failed + 1))
    grep -av '^#[0-9]' "$log" | tail -n 40
  fi
done
tally "$passed" "$failed"
