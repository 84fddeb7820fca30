#!/usr/bin/env bash
# Measure the static binary against its targets, with tests/bench/NAME.sh: bench [NAME...]
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/programs.bash"
[[ -z ${BINARY:-} ]] || BINARY=$(realpath "$BINARY")
# The folder of public traces, for the benchmarks that replay them.
[[ -z ${DATA:-} ]] || DATA=$(realpath "$DATA")
cd "$ROOT"

(($#)) || set -- tests/bench/*.sh
scripts=()
for name; do
  scripts+=("tests/bench/$(basename "$name" .sh).sh")
  [[ -f ${scripts[-1]} ]] || die "there is no ${scripts[-1]}"
done
need column:bsdextrautils hyperfine
need_programs
need_declared "${scripts[@]}"
# A script may have a program, tests/bench/NAME.c, which is built like the product as build/bench/programs/NAME.
programs=()
for script in "${scripts[@]}"; do
  [[ ! -f ${script%.sh}.c ]] || programs+=("build/bench/programs/$(basename "$script" .sh)")
done
build static build/kubectl-autoscale "${programs[@]}"

# A copy, so that a build in the meantime does not change what is measured.
mkdir -p build/bench
cp "${BINARY:-build/kubectl-autoscale}" build/bench/kubectl-autoscale
export BINARY=$ROOT/build/bench/kubectl-autoscale FIGURES=$ROOT/build/bench/figures.tsv
printf 'WORK\tMEASURED\tTARGET\tVERDICT\n' >"$FIGURES"
for script in "${scripts[@]}"; do
  name=$(basename "$script" .sh)
  say "== $name (load average $(cut -d ' ' -f 1 /proc/loadavg))"
  tests/tools/sandbox "build/bench/$name" bash tests/bench/measure.bash "$script" </dev/null ||
    printf '%s\t-\t-\tFAILED\n' "$script" >>"$FIGURES"
done
echo "kubectl-autoscale $VERSION on $(nproc) cores of $(sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1)"
column -t -s $'\t' "$FIGURES"
! grep -qE 'MISSED|FAILED' "$FIGURES"
