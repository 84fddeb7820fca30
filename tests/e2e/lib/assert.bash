# Assertions and waiting. Each one that fails says what it wanted and what it saw.

fail() {
  printf '%s\n' "$@" >&2
  return 1
}

assert_eq() { [[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"; }               # ACTUAL EXPECTED
assert_contains() { [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"; }     # TEXT PART
assert_lacks() { [[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"; }    # TEXT PART
assert_matches() { [[ $1 =~ $2 ]] || fail "expected a match for: $2" "in: $1"; }      # TEXT REGEX
assert_status() { ((status == $1)) || fail "expected exit status $1, got $status"; } # STATUS, after `run`

assert_between() { # NUMBER LOW HIGH
  awk -v n="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(n == n + 0 && n >= low && n <= high) }' ||
    fail "expected a number from $2 to $3, got: $1"
}

assert_json() { jq -e "$2" <<<"${1:-null}" >/dev/null || fail "expected to be true: $2" "of: $1"; } # JSON FILTER

# not COMMAND...: unlike `!`, this fails a test.
not() { ! "$@" || fail "expected to fail: $*"; }

# prints EXPECTED COMMAND..., and says PART COMMAND...: conditions on a command's output, for `eventually`.
prints() {
  local printed
  printed=$("${@:2}") && assert_eq "$printed" "$1"
}
says() { assert_contains "$("${@:2}" 2>&1)" "$1"; }

# attempt COMMAND...: sets attempt_status and attempt_output. A background job, because bash ignores `set -e` inside a
# condition, and a function of several assertions would then be judged by its last.
attempt() {
  local file=$LAB/attempt.$BASHPID
  (
    trap - ERR DEBUG
    set -e
    "$@"
  ) >"$file" 2>&1 &
  attempt_status=0
  wait $! || attempt_status=$?
  attempt_output=$(<"$file")
}

# pause ATTEMPTS: for $POLL_SECONDS, or else longer each time, since looking costs processor time that others need.
pause() { sleep "${POLL_SECONDS:-0.$(($1 < 6 ? $1 : 6))}"; }

# eventually COMMAND...: repeats it until it succeeds, for at most $WITHIN seconds.
eventually() {
  local attempts=0 deadline=$((SECONDS + ${WITHIN:-60}))
  while :; do
    attempt "$@"
    ((attempt_status != 0)) || return 0
    ((SECONDS < deadline)) || fail "not within ${WITHIN:-60} s: $*" "$attempt_output" || return
    pause $((++attempts))
  done
}

# consistently COMMAND... until CONDITION...: COMMAND must succeed every time, up to and after CONDITION's success.
consistently() {
  local check=() ended=1 attempts=0 waiting_since=${EPOCHREALTIME/[.,]/} deadline=$((SECONDS + ${WITHIN:-60}))
  while [[ ${1:?consistently needs "until CONDITION"} != until ]]; do check+=("$1") && shift; done
  shift
  while :; do
    attempt "${check[@]}"
    ((attempt_status == 0)) || fail "stopped being true: ${check[*]}" "$attempt_output" || return
    ((ended != 0)) || return 0
    attempt "$@"
    ended=$attempt_status
    ((ended != 0)) || continue
    ((SECONDS < deadline)) || fail "not within ${WITHIN:-60} s: $*" "$attempt_output" || return
    pause $((++attempts))
  done
}

# elapsed SECONDS: a condition for `consistently`, where the passing of time is itself what is tested.
elapsed() { ((${EPOCHREALTIME/[.,]/} - waiting_since >= $1 * 1000000)); }
