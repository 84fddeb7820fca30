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
