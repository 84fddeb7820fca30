# The vertical engine and `recommend -A` at 1,000 and 10,000 pods: five pods of two containers for each VPA.
# needs: /usr/bin/time:time

UPSTREAM_WRITES=5000 # in each pass at 10,000 pods
CHECKPOINTS=/apis/autoscaling.k8s.io/v1/verticalpodautoscalercheckpoints
VPAS=/apis/autoscaling.k8s.io/v1/verticalpodautoscalers

status_writes_reach() { (($(grep -c '"resource":"verticalpodautoscalers".*"subresource":"status"' "$LAB/audit.log") >= $1)); }

# cold_start VPAS: with no history. Sets `took`, in seconds, and `cpu` and `peak` at the moment all are recommended.
cold_start() {
  forget_requests
  local started=$EPOCHREALTIME
  start_controller
  WITHIN=300 eventually status_writes_reach "$1"
  took=$(seconds_since "$started") cpu=$(cpu_ms controller) peak=$(memory_mib controller VmHWM)
  kill_controller
  field_is $VPAS '[.items[] | select(.status.recommendation.containerRecommendations | length == 2)] | length' "$1"
}

forget_history() {
  local namespace
  for namespace in $(field namespace '.items[].metadata.name'); do
    NS=$namespace delete checkpoint
    NS=$namespace delete vpa
  done
}

# Beside curl fetching the very responses that one run of ours asked for, in order, over one connection.
measure_recommend() {
  forget_requests
  /usr/bin/time -f %M -o "$LAB/peak" "$BINARY" recommend -A -o json >"$LAB/recommended" 2>"$LAB/recommend.log"
  prints 2000 jq '.items | length' "$LAB/recommended"
  requests | awk -v server="$API_SERVER" '{ print "url = " server $2 }' >"$LAB/urls"
  race 5 1 "$BINARY recommend -A" \
    "curl -s --http1.1 --globoff --cacert $LAB/ca.crt -H 'Authorization: Bearer $(<"$LAB/token")' --config $LAB/urls"
  figure "recommend -A, 10,000 pods, $1: wall time" "$(raced 0 wall)" s
  figure "recommend -A, 10,000 pods, $1: of curl's" "$(raced 0 wall) / $(raced 1 wall)" x at-most 1.3
  figure "recommend -A, 10,000 pods, $1: peak RSS" "$(<"$LAB/peak") / 1024" MiB at-most 26
}

# Time runs six times as fast as by default, and ten passes are still one round of checkpoints.
measure_steady() {
  local passes=10 cpu
  forget_requests
  start_controller --recommender-interval 10s --checkpoints-interval 100s
  WITHIN=600 POLL_SECONDS=1 eventually passes_reach 12
  forget_requests
  cpu=$(cpu_ms controller)
  WITHIN=600 POLL_SECONDS=1 eventually passes_reach $passes
  figure "10,000 pods, steady: processor a pass" "($(cpu_ms controller) - $cpu) / 1000 / $passes" s at-most 0.33
  figure "10,000 pods, steady: writes a pass" "$(writes | wc -l) / $passes" writes at-most $((UPSTREAM_WRITES / 10))
  figure "10,000 pods, week-old histories: peak RSS" "$(memory_mib controller VmHWM)" MiB at-most 26
  kill_controller
}

# With no history, at the default pace: the three passes after the first 90 s, when every bound still moves.
measure_young() {
  local cpu
  start_controller
  sleep 90
  forget_requests
  cpu=$(cpu_ms controller)
  sleep 180
  prints 3 vertical_passes
  figure "10,000 pods, first minutes: processor a pass" "($(cpu_ms controller) - $cpu) / 1000 / 3" s at-most 0.33
  figure "10,000 pods, first minutes: writes a pass" "$(writes | wc -l) / 3" writes
  kill_controller
}

# No kubelet reports these pods' resources, so the engine judges every one, and finds that it cannot be resized.
measure_follow() {
  seed_fleet in-place --workloads 2000
  forget_requests
  start_controller --engines vertical,resize --strategy follow --recommender-interval 10s --startup-time 0s
  WITHIN=600 POLL_SECONDS=1 eventually metric_reaches 'decisions_total.*"blocked"' 10000
  forget_requests
  WITHIN=600 POLL_SECONDS=1 eventually passes_reach 12
  figure "10,000 pods, both engines under follow: peak RSS" "$(memory_mib controller VmHWM)" MiB at-most 32
  kill_controller
}

cluster_up metrics
ka install --crds-only >/dev/null
seed_fleet --workloads 200 --vpas
cold_start 200
figure "1,000 pods, 200 VPAs: all recommended" "$took" s at-most 5
figure "1,000 pods, 200 VPAs: peak RSS" "$peak" MiB at-most 8
small_cpu=$cpu

forget_history
seed_fleet --workloads 2000 --vpas
measure_recommend "live metrics"
cold_start 2000
figure "10,000 pods, 2,000 VPAs: all recommended" "$took" s at-most 30
figure "10,000 pods, 2,000 VPAs: peak RSS" "$peak" MiB at-most 26
figure "From 1,000 to 10,000 pods: processor" "$cpu / $small_cpu" x at-most 11
measure_young

for namespace in $(field $CHECKPOINTS '[.items[].metadata.namespace] | unique[]'); do NS=$namespace delete checkpoint; done
seed_fleet history --workloads 2000
measure_recommend checkpoints
measure_steady
measure_follow
