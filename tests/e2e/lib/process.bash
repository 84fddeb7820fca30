# Background programs, by name. Each has $LAB/NAME.log, and all end with the sandbox.

spawn() { # NAME COMMAND...
  ! is_running "$1" || fail "$1 is already running" || return
  rm -f "$LAB/$1".{pid,status}
  [[ ! -f $LAB/$1.log ]] || cat "$LAB/$1.log" >>"$LAB/$1.earlier"
  setsid -f "$ROOT/tests/e2e/lib/supervise" "$LAB/$1" "${@:2}" </dev/null >"$LAB/$1.log" 2>&1
  until [[ -s $LAB/$1.pid ]]; do sleep 0.01; done
}

pid_of() { cat "$LAB/$1.pid"; }
is_running() { [[ -s $LAB/$1.pid && ! -s $LAB/$1.status ]]; }
has_ended() { [[ -s $LAB/$1.status ]]; }
exit_status_of() { cat "$LAB/$1.status"; }
signal() { kill "-$2" "$(pid_of "$1")"; } # NAME SIGNAL; STOP makes a server hang, and CONT ends that
logged() { grep -aqE -- "$2" "$LAB/$1.log" || fail "$1 has not logged: $2"; } # NAME REGEX

# stop NAME [SIGNAL]: sends the signal, by default KILL, and waits for the end.
stop() {
  if is_running "$1"; then
    # First, since a CONT that arrives during the exit can hang LeakSanitizer.
    signal "$1" CONT 2>/dev/null || true
    signal "$1" "${2:-KILL}" 2>/dev/null || true
    POLL_SECONDS=0.02 eventually has_ended "$1"
  fi
  has_ended "$1" && rm -f "$LAB/$1.pid"
}

show_log() {
  echo "--- the end of $LAB/$1.log"
  tail -n "${LOG_LINES:-40}" "$LAB/$1.log"
} >&2

# await NAME CONDITION...: waits for a program to come up, and gives up at once, with its log, if it ends instead.
await() {
  ended_or() { has_ended "$1" || "${@:2}"; }
  WITHIN=${WITHIN:-120} eventually ended_or "$@" && is_running "$1" && return
  show_log "$1"
  fail "$1 did not come up"
}

# memory_kib NAME [FIELD]: resident memory now, or another field of /proc/PID/status, such as the peak, VmHWM.
memory_kib() { awk -v field="${2:-VmRSS}:" '$1 == field { print $2 }' "/proc/$(pid_of "$1")/status"; }

# cpu_ms NAME: its processor time so far, from the process's CPU clock, which is exact and counts threads that ended.
cpu_ms() { python3 -c "import time; print(round(time.clock_gettime(~$(pid_of "$1") << 3 | 2) * 1000, 2))"; }
