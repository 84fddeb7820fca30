#!/usr/bin/env bash
# Keep a control plane running, to try things by hand: lab up [COMPONENT...] | lab run COMMAND... | lab down
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/programs.bash"
lab=$ROOT/build/lab
export BINARY=${BINARY:-$ROOT/build/kubectl-autoscale}

# Prints the process that holds the namespaces. Its arguments are checked, since process ids get reused.
holder() {
  local pid
  pid=$(cat "$lab.pid" 2>/dev/null) && grep -qsF "$lab" "/proc/$pid/cmdline" && echo "$pid"
}

# inside COMMAND...: a single argument is a line of shell. The functions of the test library are at hand.
inside() {
  local pid flags line=${*@Q}
  pid=$(holder) || die "the lab is not up: run ./build.sh lab up"
  flags=(--target "$pid" --net --mount "--pid=/proc/$pid/ns/pid_for_children" "--wd=$PWD")
  ((EUID == 0)) || flags+=(--user --preserve-credentials)
  (($# > 1)) || line=$1
  nsenter "${flags[@]}" bash -ec "source ${lab@Q}/environment; source ${ROOT@Q}/tests/e2e/lib/all.bash; $line"
}

case ${1:-} in
up)
  ! holder >/dev/null || die "the lab is already up: run ./build.sh lab down"
  need_programs
  mkdir -p "$ROOT/build" && rm -f "$lab/environment"
  setsid "$ROOT/tests/tools/sandbox" "$lab" sleep infinity </dev/null >"$lab.log" 2>&1 &
  echo $! >"$lab.pid"
  until [[ -s $lab/environment ]]; do
    kill -0 $! 2>/dev/null || die "the lab did not start: $(<"$lab.log")"
    sleep 0.1
  done
  inside "cluster_up ${*:2}"
  say "The lab is up, with logs in $lab. Try: ./build.sh lab run kubectl get namespaces"
  ;;
run)
  (($# > 1)) || die "lab run needs a command"
  need_programs
  inside "${@:2}"
  ;;
down) if pid=$(holder); then kill -KILL "$pid"; fi ;;
*) die "usage: ./build.sh lab up [COMPONENT...] | lab run COMMAND... | lab down" ;;
esac
