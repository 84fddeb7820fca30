# `recommend`: its sources, its figures and its formats. Under the strategy vpa, expected targets are those of its
# buckets, plus 15%.

load lib/all
load lib/recommend

setup_file() {
  python3 "$STANDINS/cadvisor_history.py" >"$LAB/history"
  prometheus_backfill "$LAB/history"
  cluster_up prometheus kcm kubelet metrics faults
  use_namespace shop
  add_deployment web 2 "$(sized 2 - 1Gi -) | $WITH_SIDECAR"
  add_deployment leaky
  add_deployment fresh
  add_workload StatefulSet db
  add_workload CronJob report
  set_usage fresh cpu=250m memory=300Mi
  eventually ready_replicas_are web 2
  eventually ready_replicas_are fresh 1
}

setup() {
  use_namespace
  USAGE=$LAB/$NS.csv
}

TARGETS='[.items[] | .name as $name | .containerRecommendations[] | "\($name)/\(.containerName) \(.target.cpu) \(.target.memory)"]'
as_vpa() { ka recommend --strategy "${STRATEGY:-vpa}" "$@"; }
targets() { as_vpa -o json "$@" | jq -r "${TARGETS}[]"; }
in_shop() { as_vpa -n shop --prometheus "$PROMETHEUS_URL" "$@"; }
queries() { curl -fsS "$PROMETHEUS_URL/metrics" | awk '/^prometheus_http_requests_total.*query_range/ { n += $2 } END { print n + 0 }'; }

# bats test_tags=tsan
@test "a week in Prometheus gives the expected figures, in a few queries" {
  eventually prints "fresh/app 296m 380258472" targets -n shop deploy/fresh
  before=$(queries)
  run -0 --separate-stderr in_shop -o json
  assert_eq "$(jq -r "${TARGETS}[]" <<<"$output")" "db/app 1168m 764046746
fresh/app 296m 380258472
leaky/app 126m 1200Mi
report/app 247m 380258472
web/app 587m 511772986
web/proxy 63m 250Mi"
  assert_between $(($(queries) - before)) 6 12
  assert_json "$output" '[.items[].source] == ["prometheus", "metrics-api", "prometheus", "prometheus", "prometheus"]'
  assert_json "$output" '.items[4].containerRecommendations[0] | .requests == {cpu: "2", memory: "1Gi"} and .thin == false
    and (.historySeconds / 86400 | round) == 7 and (.samples / 1440 | round) == 7'
  assert_contains "$stderr" "Usage of 4 workloads is from Prometheus at $PROMETHEUS_URL"
}

@test "the peak rule takes the busiest pod, and misses no peak between steps" {
  STRATEGY=peak prints "db/app 1 1150Mi
web/app 500m 460Mi
web/proxy 50m 230Mi" targets -n shop --prometheus "$PROMETHEUS_URL" sts/db deploy/web
}

@test "by default memory is the highest use plus 8%, from VictoriaMetrics as from Prometheus" {
  victoria_up
  victoria_backfill "$LAB/history"
  for server in "$PROMETHEUS_URL" "$VICTORIA_URL"; do
    run -0 --separate-stderr ka recommend -n shop --prometheus "$server" -o json sts/db deploy/web deploy/leaky cronjob/report
    assert_eq "$(jq -r "${TARGETS}[]" <<<"$output")" "db/app 1051m 1080Mi
leaky/app 113m 1200Mi
report/app 222m 324Mi
web/app 528m 432Mi
web/proxy 56m 216Mi"
  done
  stop victoria
}

@test "the table has changes and totals, and sorts" {
  run -0 --separate-stderr in_shop deploy/web sts/db --sort-by cpu
  assert_matches "${lines[0]}" '^WORKLOAD +CONTAINER +CPU +CPU-TARGET +CHANGE +MEMORY +MEM-TARGET +CHANGE +HISTORY'
  assert_matches "${lines[2]}" '^deployment/web +app +2 +587m +-70% +1Gi +489Mi +-52% +(7d|6d23h) +prometheus$'
  assert_matches "${lines[3]}" '^statefulset/db +app +100m +1168m +\+1068% '
  assert_eq "${lines[4]}" "Total for 3 pods: CPU 3700m to free, 1068m to add; memory 1594Mi to free, 601Mi to add."
  prints $'deployment.apps/web\nstatefulset.apps/db' in_shop deploy/web sts/db --sort-by memory -o name
  says 'shop,statefulset/db,app,1,100,1168,1068.0,' in_shop sts db -o csv
  says 'memory: "764046746"' in_shop sts db -o yaml
}

@test "-o wide shows why" {
  run -0 in_shop deploy/leaky deploy/web -o wide
  assert_contains "$output" "cpu 587m: 90% of samples are under 511m, plus a margin of 15%"
  assert_contains "$output" "raised to the floor"
  assert_contains "$output" "raised to clear an OOM kill"
  assert_contains "$output" "when it had 1000Mi"
  assert_contains "$output" "✗ OOM kill"
  assert_contains "$output" "┄ request 1Gi"
}

@test "workloads are chosen by name, label, type and standard input" {
  prints deployment.apps/web in_shop -l app=web -o name
  prints cronjob.batch/report in_shop cronjobs -o name
  prints statefulset.apps/db in_shop - -o name <<<statefulset.apps/db
  prints deployment.apps/web in_shop - -o name < <(in_shop deploy/web)
  prints "" in_shop - -o name </dev/null
  says "shop " ka recommend -A -l app=web --prometheus "$PROMETHEUS_URL"
  run -1 in_shop deploy/absent
  assert_contains "$output" "there is no deployment/absent in namespace shop"
  run -2 in_shop pod/db-0
  assert_contains "$output" "a Pod is not a workload"
}

@test "one reading is labelled thin, and --sample takes more" {
  set_usage web cpu=500m memory=400Mi
  add_deployment web 1
  add_deployment web-canary 1 '.spec.template.metadata.labels = {app: "web", track: "canary"}
    | .spec.selector.matchLabels = .spec.template.metadata.labels'
  set_usage web-canary cpu=1 memory=1Gi
  eventually prints $'web/app 587m 511772986\nweb-canary/app 1168m 1238659775' targets
  run -0 as_vpa deploy/web
  assert_matches "${lines[1]}" ' 587m .* metrics-api +thin$'
  assert_contains "$output" "1 container has thin history"
  assert_json "$(ka recommend deploy/web --sample 3s -o json)" '.items[0].containerRecommendations[0].samples > 1'
}

@test "checkpoints come before live usage, under their VPA's policy" {
  install_vpa_crds
  add_deployment web 1 "$WITH_SIDECAR"
  add_vpa web '.spec.resourcePolicy.containerPolicies = [{containerName: "app", maxAllowed: {cpu: "200m"}}]'
  add_checkpoint web app 72
  add_checkpoint web proxy 72
  merge checkpoint/web-proxy '{"status": {"version": "v9"}}'
  run -0 --separate-stderr as_vpa -o json
  assert_json "$output" "$TARGETS"' == ["web/app 200m 511772986"] and .items[0].source == "checkpoints"'
  assert_json "$output" '.items[0].containerRecommendations[0] | .uncappedTarget.cpu == "296m" and .thin == false'
  assert_contains "$stderr" "checkpoint $NS/web-proxy is left out"
}

@test "a Prometheus in the cluster is found, and reached through the API server" {
  prometheus_service
  run -0 ka recommend -n shop sts/db
  assert_contains "$output" "from Prometheus at monitoring/prometheus:9090"
  prints "db/app 1168m 764046746" targets -n shop sts/db --prometheus monitoring/prometheus:web
  add_fault cut match=query_range times=100
  run -0 ka recommend -n shop deploy/fresh sts/db --server "$FAULT_PROXY"
  assert_contains "$output" "going on without prometheus"
  assert_contains "$output" "2 workloads is from one reading of the metrics API"
  delete /api/v1/namespaces/monitoring/services/prometheus
}

@test "failures name their cause" {
  run -1 ka recommend -n shop --prometheus http://127.0.0.1:1
  assert_contains "$output" "127.0.0.1:1"
  run -1 ka recommend -n shop --prometheus "$PROMETHEUS_URL/graph/x"
  assert_contains "$output" "without, /api/v1"
  run -0 in_shop deploy/fresh --container-pod-name-label pod_name
  assert_contains "$output" "has no container_memory_working_set_bytes with the labels pod_name and container"
  run -1 ka recommend -n shop --as nobody
  assert_matches "$output" 'list.*deployments'
  run -2 ka recommend --stratgy peak
  assert_contains "$output" "--strategy"
}

@test "a file needs no cluster, and the order of its rows does not matter" {
  { usage_rows web app 250m 400Mi 168 && usage_rows web app 0.5 1Gi 2 | sed s/web-0/web-1/ && usage_rows deploy/api app 1 600Mi 3; } | write_usage
  rm "$KUBECONFIG"
  prints $'api/app 1168m 764046746\nweb/app 296m 1238659775' targets -f "$USAGE"
  prints "$(ka recommend -f "$USAGE" -o json)" ka recommend -o json -f - < <(head -1 "$USAGE" && tail -n +2 "$USAGE" | shuf)
  STRATEGY=peak prints "web/app 500m 1234803098" targets -f "$USAGE" deploy/web
  assert_json "$(ka recommend -f "$USAGE" -o json)" '[.items[].containerRecommendations[].thin] == [true, false]'
  prints "web/web 296m 511772986" targets -f - <<<$'Memory;CPU;Time;Workload\r\n400Mi;0,25;2026-01-02 03:04;web\r'
  run -1 ka recommend -f - <<<$'time,workload,cpu,memory\n1,web,1,1Gi\n2,web,1,1GX'
  assert_contains "$output" 'line 3: memory "1GX"'
  says "line 4: the time 2206-01-02T00:00:00Z is in the future" ka recommend -f - \
    <<<$'time,workload,cpu,memory\n1767000000,web,1,1Gi\n1767000060,web,1,1Gi\n2206-01-02,web,1m,1Mi\n1767000120,web,1,1Gi'
  says "a spreadsheet's day numbers" ka recommend -f - <<<$'time,workload,cpu,memory\n46024.003472,web,1,1Gi'
  run -0 --separate-stderr ka recommend -o json -f - <<<$'time,workload,cpu,memory\n2026/01/02 12:04:00 AM,web,1,1Gi\n2026/01/02 3:04 PM,web,1,1Gi'
  assert_json "$output" '.items[0].containerRecommendations[0].historySeconds == 15 * 3600'
  says "is given twice" ka recommend -f a.csv -f b.csv
  says "a time in the future" ka recommend -f - <<<$'time,workload,cpu,memory\n2206-01-02,web,1,1Gi'
  says 'line 3: "Web" is not a Kubernetes name' ka recommend -f - <<<$'time,workload,cpu,memory\n1,web,1,1Gi\n2,Web,1,1Gi'
  says "if they are MiB" ka recommend -f - <<<$'time,workload,cpu,memory\n1,web,1,300'
}

@test "a query that is too large for the server is split" {
  stop prometheus
  prometheus_up --query.max-samples 9000
  prometheus_service big
  says "Usage of 4 workloads is from Prometheus at big/prometheus:9090" ka recommend -n shop
  assert_between "$(queries)" 13 60
}

@test "credentials and extra headers reach Prometheus" {
  stop prometheus
  # The password is "secret".
  # shellcheck disable=SC2016
  echo 'basic_auth_users: {reader: "$2b$04$abcdefghijklmnopqrstuu2r9OfJnfCsdneAXAGHnS4UpFFP8WIrW"}' >"$LAB/web.yaml"
  PROMETHEUS_URL=http://reader:secret@${PROMETHEUS_URL#*//} prometheus_up --web.config.file "$LAB/web.yaml"
  run -1 in_shop sts/db
  assert_contains "$output" "HTTP 401"
  says " 1168m " in_shop --username reader --password secret
  says " 1168m " in_shop sts/db --prometheus-header "Authorization: Basic $(printf reader:secret | base64)"
  run -1 in_shop sts/db --prometheus-bearer-token hunter2 -v 9
  assert_lacks "$output" hunter2
}

@test "a mistyped namespace or selector does not pass a check" {
  says "there is no namespace nope" ka recommend -n nope
  says "there is no workload to check" ka recommend -l app=nope --check
}
