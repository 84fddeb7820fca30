# All four engines on the largest cluster that Kubernetes supports, which a stand-in serves. At a tenth of the size they
# run against both the stand-in and the real API server, which must agree.
# needs: /usr/bin/time:time
source "$ROOT/tests/e2e/lib/nodes.bash"
source "$ROOT/tests/e2e/lib/wake.bash"
FRONT=https://127.0.0.1:6445 SLEEPERS=11
largest=${WORKLOADS:-30000} steady_seconds=${STEADY_SECONDS:-120}
tenth=$((largest / 10))

front() { curl -fsS --cacert "$LAB/ca.crt" "$FRONT/large/$1"; }
statuses_reach() { metric_reaches 'decisions_total.*"status_written"' "$1"; }
standin_lists() { grep -c '^list ' "$LAB/large.log"; }
serve() { WITHIN=300 standin_up large large_cluster --workloads "$1" --replaced "$(calculate "$1 / 300")" --templates "$LAB/templates"; }
advice() {
  ka recommend -A -o json --server "$1" 2>"$LAB/advice.log" |
    jq -c '.items[] | [.namespace, .name, .containerRecommendations[].target]'
}

start_engines() { # SERVER
  started=$EPOCHREALTIME
  start_controller --server "$1" --engines vertical,horizontal,resize,nodes --prometheus-address http://127.0.0.1:9099 \
    --advertise-address "$NODE_IP"
}

measure_cold_start() { # LABEL WORKLOADS
  WITHIN=900 POLL_SECONDS=2 eventually statuses_reach "$2"
  figure "$1: all recommended" "$(seconds_since "$started")" s at-most 240
  measure_engines "$1"
}

# measure_engines LABEL: sets `share`, the percentage of a core, and `peak`.
measure_engines() {
  local cpu
  started=$EPOCHREALTIME cpu=$(cpu_ms controller)
  sleep "$steady_seconds"
  share=$(calculate "($(cpu_ms controller) - $cpu) / $(seconds_since "$started") / 10") peak=$(memory_mib controller VmHWM)
  figure "$1: processor" "$share" "% of a core" at-most 25
  figure "$1: peak RSS" "$peak" MiB at-most 400
  figure "$1: load ticks" "$(controller_metric load_ticks_total)" ticks
  figure "$1: load ticks missed" "$(controller_metric load_ticks_missed_total)" ticks at-most 0
  figure "$1: passes that failed" "$(controller_metric errors_total)" passes at-most 0
  controller_get /metrics >"$LAB/metrics of $1.txt"
}

measure_wake_ups() {
  for n in $(seq $SLEEPERS); do WITHIN=300 eventually is_routed "w$n"; done
  figure "$1: wake routes in place" "$(seconds_since "$started")" s
  WITHIN=300 eventually statuses_reach 1
  for n in $(seq $SLEEPERS); do callers stopwatch "$NS" "w$n" "$(ip_of "w$n")"; done >"$LAB/timings"
  figure "$1: recommended by the last wake-up" "$(front counts | jq .recommended)" VPAs at-most $((largest - 1))
  figure "$1: our share of a wake-up then, median" "$(median "\$1 + \$2")" ms at-most 50
}

measure_command() { # LABEL COMMAND
  /usr/bin/time -f '%U %S %M' -o "$LAB/cost" "$BINARY" "$2" -A --server $FRONT >"$LAB/$2.out" 2>"$LAB/$2.log"
  figure "$1: $2 -A, processor" "$(awk '{ print $1 + $2 }' "$LAB/cost")" s at-most 30
  figure "$1: $2 -A, peak RSS" "$(awk '{ print $3 / 1024 }' "$LAB/cost")" MiB at-most 500
}

forget_workloads() {
  local kind
  for kind in scalepolicy vpa deployment replicaset service; do delete "$kind"; done
  kubectl delete pods -n "$NS" --all --force >/dev/null 2>&1
}

cluster_up metrics
capi_up
stop capi
ka install --crds-only >/dev/null
seed_fleet --workloads 1 --vpas --resizable
seed_fleet policies --workloads 1
kubectl get -n fleet-000 pod,replicaset,deployment,vpa,scalepolicy --show-managed-fields -o json |
  jq '.items |= unique_by(.kind)' >"$LAB/templates"
NS=fleet-000 forget_workloads
# Five pods' worth at 70% of the policies' target of 10.
standin_up steady steady_prometheus 34

serve $tenth
advice $FRONT >"$LAB/advice of the stand-in"
front churn >/dev/null
start_engines $FRONT
measure_cold_start "$((tenth * 5)) pods" $tenth
tenth_share=$share tenth_peak=$peak
kill_controller
stop large

label="$((largest * 5)) pods"
for component in kcm kubelet proxy; do "${component}_up"; done
use_namespace sleepers
for n in $(seq $SLEEPERS); do add_sleeper "w$n" "$(pod_note ignore true)"; done
serve "$largest"
front churn >/dev/null
start_engines $FRONT
measure_wake_ups "$label"
measure_cold_start "$label" "$largest"
figure "From a tenth to the largest: processor" "$share / $tenth_share" x at-most 11
figure "From a tenth to the largest: peak RSS" "$peak / $tenth_peak" x at-most 11
listed=$(standin_lists)
front cut >/dev/null
sleep 10
figure "$label: lists after every watch is cut" "$(standin_lists) - $listed" lists at-most 0
kill_controller

label+=", week-old history"
front age >/dev/null
start_engines $FRONT
# The first pass writes every status, and the next two the checkpoints that fell due meanwhile.
WITHIN=900 POLL_SECONDS=10 eventually metric_reaches 'step_duration_seconds_count.*"vertical".*"pass"' 3
measure_engines "$label"
kill_controller
for command in status recommend plan; do measure_command "$label" $command; done
for component in large kcm kubelet proxy; do stop $component; done
forget_workloads
delete node/node-1

label="$((tenth * 5)) pods, real server" fleet=(--workloads "$tenth" --nodes $((tenth / 6)))
seed_fleet nodes "${fleet[@]}"
seed_fleet "${fleet[@]}" --vpas --resizable
seed_fleet policies "${fleet[@]}" --every 6
advice "$API_SERVER" | sort >"$LAB/advice of the real server"
figure "$label: workloads advised as by the stand-in" \
  "$(sort "$LAB/advice of the stand-in" | comm -12 - "$LAB/advice of the real server" | grep -c cpu)" workloads at-least $tenth
spawn churn python3 "$STANDINS/fleet.py" churn "${fleet[@]}" --pace "$(calculate "$tenth / 300")"
start_engines "$API_SERVER"
measure_cold_start "$label" $tenth
figure "$label: processor, beside the stand-in" "$share / $tenth_share" x at-most 1.25
figure "$label: peak RSS, beside the stand-in" "$peak / $tenth_peak" x at-most 1.1
forget_requests
apiserver_restart
sleep 20
figure "$label: full lists after it restarts" \
  "$(requests | grep -v 'watch=\|continue=\|metrics.k8s.io\|metadata.name' | grep -c '^list .*limit=' || true)" lists at-most 0
