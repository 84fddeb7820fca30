# Runs one benchmark, tests/bench/NAME.sh, in a sandbox of its own. It has the test library and these functions.
set -euo pipefail
shopt -s inherit_errexit
source "$(dirname "$0")/../e2e/lib/all.bash"

calculate() { awk "BEGIN { printf \"%.6f\\n\", ($1) }"; }
seconds_since() { calculate "$EPOCHREALTIME - $1"; } # an earlier $EPOCHREALTIME
memory_mib() { calculate "$(memory_kib "$@") / 1024"; }

# figure WORK EXPRESSION UNIT [at-most|at-least TARGET]: adds a row to the table.
figure() {
  local value
  value=$(calculate "$2")
  awk -v work="$1" -v value="$value" -v unit="$3" -v bound="${4:-}" -v target="${5:-}" 'BEGIN {
    met = bound == "at-most" ? value <= target : value >= target
    printf "%s\t" (value >= 100 ? "%.0f" : "%.3g") " %s\t", work, value, unit
    print bound == "" ? "-\t-" : (sub(/-/, " ", bound) ? bound : "") " " target "\t" (met ? "met" : "MISSED")
  }' | tee -a "$FIGURES" >&2
}

# median EXPRESSION: of an awk expression over the rows of $LAB/timings.
median() { awk "{ print $1 }" "$LAB/timings" | sort -g | awk '{ sorted[NR] = $1 } END { print sorted[int(NR / 2) + 1] }'; }

# race ROUNDS RUNS COMMAND COMMAND: times two command lines by turns. Then `raced 0|1 wall|cpu` gives the median of
# the rounds' means, in seconds. $PREPARE runs, untimed, before each run.
race() {
  local round
  rm -f "$LAB"/race.*.json
  for round in $(seq "$1"); do
    hyperfine --shell none --style none --runs "$2" ${PREPARE:+--prepare "$PREPARE"} \
      --export-json "$LAB/race.$round.json" "${@:3}" 2>"$LAB/race.log" ||
      fail "$(<"$LAB/race.log")"
  done
}
raced() {
  jq -s "map(.results[$1] | {wall: .mean, cpu: (.user + .system)}.$2) | sort | .[length / 2 | floor]" "$LAB"/race.*.json
}

# Each pass of the vertical engine asks for metrics once.
vertical_passes() { grep -c '"requestURI":"/apis/metrics.k8s.io/v1beta1/pods' "$LAB/audit.log" || true; }
passes_reach() { (($(vertical_passes) >= $1)); }

source "$1"
