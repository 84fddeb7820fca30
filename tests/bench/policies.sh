# 1,000 load policies, each with a query of its own to a real Prometheus, for a minute. The vertical engine passes over
# the same workloads every 10 s meanwhile.
policies=1000 tick_seconds=2

queries_answered() {
  curl -fsS "$PROMETHEUS_URL/metrics" |
    awk '/^prometheus_http_requests_total.code="200",handler="\/api\/v1\/query"/ { n = $2 } END { printf "%d\n", n }'
}

cluster_up metrics prometheus
ka install --crds-only >/dev/null
seed_fleet --workloads $policies --pods-per 1 --vpas
seed_fleet policies --workloads $policies
seq -f 'load{app="app-%05g"} 5' 0 $((policies - 1)) | replace_file "$LAB/exported/metrics.txt"
eventually prints $policies promql 'count(load)'

start_controller --prometheus-address "$PROMETHEUS_URL" --recommender-interval 10s
WITHIN=120 POLL_SECONDS=1 eventually metric_reaches load_ticks_total $((policies * 15))
forget_requests
late=$(controller_metric load_ticks_missed_total) cpu=$(cpu_ms controller) queries=$(queries_answered) started=$EPOCHREALTIME
sleep 60
took=$(seconds_since "$started")
figure "1,000 load policies: queries, of those due" \
  "($(queries_answered) - $queries) / ($took / $tick_seconds * $policies) * 100" %
figure "1,000 load policies: processor" "($(cpu_ms controller) - $cpu) / $took / 10" "% of a core" at-most 10
figure "1,000 load policies: ticks missed" "$(controller_metric load_ticks_missed_total) - $late" ticks at-most 0
figure "1,000 load policies: peak RSS" "$(memory_mib controller VmHWM)" MiB
passes_reach 2

# Then 300 of the 1,000 are of one namespace, and hang from the start of the measurement: first their scrapes, beside
# queries to the real Prometheus, and then their queries, for which a stand-in answers all.
hung=300 well=$((policies - hung))

missed_by_others() { controller_metric 'load_ticks_missed_total.namespace="fleet-'; }
blind_others() {
  field /apis/kubectl-autoscale.dev/v1alpha1/scalepolicies '[.items[] | select(.metadata.namespace != "hung") |
    select(any(.status.conditions[]?; .type == "LoadKnown" and .status == "True") | not)] | length'
}

# measure_hang LABEL COMMAND...: the command starts the hang.
measure_hang() {
  WITHIN=120 POLL_SECONDS=1 eventually metric_reaches load_ticks_total $((policies * 10))
  late=$(missed_by_others) cpu=$(cpu_ms controller) started=$EPOCHREALTIME
  "${@:2}"
  sleep 60
  figure "$1: processor" "($(cpu_ms controller) - $cpu) / $(seconds_since "$started") / 10" "% of a core" at-most 10
  figure "$1: ticks missed by the others" "$(missed_by_others) - $late" ticks at-most 0
  figure "$1: ticks missed by the hung ones" "$(controller_metric 'load_ticks_missed_total.namespace="hung')" ticks at-least 1
  figure "$1: others without a reading" "$(blind_others)" policies at-most 0
  figure "$1: hung ones that say so" "$(field "$hung_policies" '[.items[].status.conditions[] |
    select(.type == "LoadKnown" and .status == "False")] | length')" policies at-least $hung
  figure "$1: peak RSS" "$(memory_mib controller VmHWM)" MiB
  stop_controller
}

stop_controller
for namespace in $(seq -f fleet-%03g $((well / 20)) $((policies / 20 - 1))); do
  delete "/apis/kubectl-autoscale.dev/v1alpha1/namespaces/$namespace/scalepolicies"
done
hung_policies=/apis/kubectl-autoscale.dev/v1alpha1/namespaces/hung/scalepolicies
standin_up steady steady_prometheus 5
seed_fleet --namespace hung --first $policies --workloads $hung --pods-per 1
seed_fleet policies --namespace hung --first $policies --workloads $hung --source '{"scrape": {"port": 9099, "metric": "load"}}'
start_controller --engines horizontal --prometheus-address "$PROMETHEUS_URL"
measure_hang "1,000 load policies, 300 scrapes hung" signal steady STOP

stop steady
stop prometheus
standin_up steady steady_prometheus 5
delete $hung_policies
seed_fleet policies --namespace hung --first $policies --workloads $hung --source '{"query": "stalls"}'
start_controller --engines horizontal --prometheus-address 127.0.0.1:9099
measure_hang "1,000 load policies, 300 queries hung" signal steady USR1
