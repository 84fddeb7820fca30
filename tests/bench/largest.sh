# All four engines on the largest cluster that Kubernetes supports, and on a tenth of it, served by a stand-in.
# needs: /usr/bin/time:time
source "$ROOT/tests/e2e/lib/nodes.bash"
FRONT=https://127.0.0.1:6445 STEADY_SECONDS=${STEADY_SECONDS:-120}

front() { curl -fsS --cacert "$LAB/ca.crt" "$FRONT/large/$1"; }
recommended_reach() { (($(front counts | jq .recommended) >= $1)); }
lists() { grep -c '^list ' "$LAB/large.log"; }

# measure_controller WORKLOADS: sets `share`, the percentage of a core, and `peak`.
measure_controller() {
  local label="$(($1 * 5)) pods" started cpu listed
  WITHIN=300 standin_up large large_cluster --workloads "$1" --replaced $(($1 / 300))
  started=$EPOCHREALTIME
  start_controller --server $FRONT --engines vertical,horizontal,resize,nodes --prometheus-address http://127.0.0.1:9099
  WITHIN=900 POLL_SECONDS=2 eventually recommended_reach "$1"
  figure "$label: all recommended" "$(seconds_since "$started")" s at-most 240
  started=$EPOCHREALTIME cpu=$(cpu_ms controller)
  sleep "$STEADY_SECONDS"
  share=$(calculate "($(cpu_ms controller) - $cpu) / $(seconds_since "$started") / 10") peak=$(memory_mib controller VmHWM)
  figure "$label: processor" "$share" "% of a core" at-most 25
  figure "$label: peak RSS" "$peak" MiB at-most 400
  figure "$label: load ticks" "$(controller_metric load_ticks_total)" ticks
  figure "$label: load ticks missed" "$(controller_metric load_ticks_missed_total)" ticks at-most 0
  controller_get /metrics >"$LAB/metrics-$1.txt"
  listed=$(lists)
  front restart >/dev/null
  sleep 10
  figure "$label: lists after every watch is cut" "$(lists) - $listed" lists at-most 0
  kill_controller
}

measure_command() {
  /usr/bin/time -f '%U %S %M' -o "$LAB/cost" "$BINARY" "$1" -A --server $FRONT >"$LAB/$1.out" 2>"$LAB/$1.log"
  figure "$1 -A, 150000 pods: processor" "$(awk '{ print $1 + $2 }' "$LAB/cost")" s at-most 30
  figure "$1 -A, 150000 pods: peak RSS" "$(awk '{ print $3 / 1024 }' "$LAB/cost")" MiB at-most 500
}

cluster_up metrics
capi_up
stop capi
ka install --crds-only >/dev/null
seed_fleet --workloads 1 --vpas
seed_fleet policies --workloads 1
# Five pods' worth at 70% of the policies' target of 10.
standin_up steady steady_prometheus 34

measure_controller 3000
tenth_share=$share tenth_peak=$peak
stop large
measure_controller 30000
figure "From a tenth to the largest: processor" "$share / $tenth_share" x at-most 11
figure "From a tenth to the largest: peak RSS" "$peak / $tenth_peak" x at-most 11
for command in status recommend plan; do measure_command $command; done
