# History that is easy to misread, from both a real Prometheus and a real VictoriaMetrics. The strategy `peak` shows
# what was read most plainly: the busiest pod's CPU, and the highest memory plus 15%.

load lib/all
load lib/recommend

add_pod() { # NAME APP
  create pod "{\"metadata\": {\"name\": \"$1\", \"labels\": {\"app\": \"$2\"}},
    \"spec\": {\"containers\": [{\"name\": \"app\", \"image\": \"images.example/app:1\"}]}}"
}

setup_file() {
  cluster_up metrics faults
  install_vpa_crds
  use_namespace clusters
  add_deployment web
  add_pod web-7d9f8b6c54-x2k4p web
  use_namespace neighbours
  add_pod web-7d9f8b6c54-x2k4p web
  add_deployment new
  add_workload CronJob nightly
  for name in unclear twins; do
    use_namespace "$name"
    add_workload StatefulSet db
    add_pod db-0 db
  done
  python3 "$STANDINS/awkward_history.py" "$(field pod/db-0 .metadata.uid)" >"$LAB/history"
  use_namespace paces
  for name in quick sparse blink; do add_workload CronJob "$name"; done
  add_deployment slow
  use_namespace signs
  for name in bursty latest starter young settled; do add_deployment "$name" 1 "$(sized 2 2 512Mi 512Mi)"; done
  use_namespace kills
  add_workload CronJob once
  for name in raised old; do add_deployment "$name"; done
  prometheus_backfill "$LAB/history"
  prometheus_up
  prometheus_service
  kubectl create clusterrole proxy --verb get --resource services/proxy
  kubectl create clusterrolebinding proxy --clusterrole proxy --group system:serviceaccounts
  victoria_up
  victoria_backfill "$LAB/history"
}

setup() { SERVERS=("$PROMETHEUS_URL" "$VICTORIA_URL"); }

TARGETS='.items[] | "\(.name) \(.containerRecommendations[].target | "\(.cpu // "-") \(.memory)")"'
peaks() { ka recommend --source prometheus --strategy peak -o json --prometheus "$@" | jq -r "$TARGETS"; }
both_give() { # EXPECTED ARGUMENT...
  for server in "${SERVERS[@]}"; do prints "$1" peaks "$server" "${@:2}"; done
}

@test "the live pods tell our cluster, by name or by uid, and replicas count once" {
  both_give "web 400m 460Mi" -n clusters
  both_give "db 400m 460Mi" -n twins
  for server in "${SERVERS[@]}"; do
    run -0 --separate-stderr ka recommend -n clusters --prometheus "$server" -o json
    assert_contains "$stderr" 'holds other clusters too; this one is site="here"'
    assert_between "$(jq '.items[0].containerRecommendations[0].samples' <<<"$output")" 170 190
  done
}

@test "for a workload with no live pod, its neighbours tell our cluster" {
  both_give "nightly 400m 460Mi" -n neighbours cronjob/nightly
  both_give "" -n neighbours deploy/new
}

@test "clusters that cannot be told apart are refused, until a selector chooses" {
  for server in "${SERVERS[@]}"; do
    run -1 ka recommend -n unclear --prometheus "$server"
    assert_contains "$output" "--prometheus-selector, as in 'cluster=\"one\"'"
  done
  both_give "db 4 4600Mi" -n unclear --prometheus-selector cluster=two
  run -2 ka recommend -n unclear --prometheus-selector 'cluster="one"} or up{'
  assert_contains "$output" "cannot read a label matcher"
}

@test "CPU is measured over a container's life, at any scrape interval" {
  both_give $'blink - 345Mi\nquick 1 345Mi\nslow 500m 345Mi\nsparse 1 345Mi' -n paces
  for server in "${SERVERS[@]}"; do
    run -0 --separate-stderr ka recommend -n paces --prometheus "$server" --strategy vpa -o json
    assert_eq "$(jq -r "$TARGETS" <<<"$output" | cut -d ' ' -f 2 | xargs)" "- 1168m 587m 1168m"
  done
}

@test "a job that no two scrapes saw has thin history, however often it ran" {
  run -0 --separate-stderr ka recommend -n paces cronjob/blink cronjob/quick --min-history 1h -o json
  assert_json "$output" '[.items[].containerRecommendations[0].thin] == [true, false]'
}

@test "peak sees bursts within a step, and the last scrape" {
  both_give $'bursty 1 115Mi\nlatest 100m 1150Mi' -n signs deploy/bursty deploy/latest
}

@test "limits stay above what fell between steps, and a throttled container is not shrunk" {
  limit() { jq -r --arg name "$1" "select(.metadata.name == \$name).spec.template.spec.containers[0].resources.limits.$2"; }
  for server in "${SERVERS[@]}"; do
    run -0 --separate-stderr ka recommend -n signs --prometheus "$server" --force -o patch
    patches=$(kubectl label --local -f - -o json seen=yes <<<"$output")
    assert_between "$(limit starter memory <<<"$patches" | tr -d Mi)" 301 400
    assert_between "$(limit bursty cpu <<<"$patches" | tr -d m)" 1001 1300
    assert_between "$(limit settled cpu <<<"$patches" | tr -d m)" 101 150
    assert_matches "$(limit young cpu <<<"$patches")" '^(2|null)$'
  done
}

@test "a kill counts at the limit of its time, with or without a restart, and an old one stays old" {
  both_give $'old 100m 115Mi\nonce 100m 1200Mi\nraised 100m 600Mi' -n kills
}

@test "steps end at the same times, whenever the history is read" {
  ka recommend -n signs deploy/bursty --prometheus monitoring/prometheus:9090 --server "$FAULT_PROXY"
  run -0 awk -F '&(start|end|step)=' '/query_range/ { ranges++; astray += $2 % $4 + $3 % $4 } END { print ranges, astray }' "$LAB/proxied"
  assert_matches "$output" '^[1-9][0-9]* 0$'
}

@test "refusals and broken replies are tried again, and nothing counts twice" {
  through_proxy() {
    ka recommend -n paces cronjobs --prometheus monitoring/prometheus:9090 --server "$FAULT_PROXY" -o csv
  }
  undisturbed=$(through_proxy)
  add_fault 500 match=proxy/api/v1/series nth=1
  add_fault cut match=query_range nth=1
  add_fault 502 match=query_range nth=4
  prints "$undisturbed" through_proxy
  fault_fired 3
}

@test "a namespace that fails denies no other its history, which is read once" {
  NS=signs add_vpa latest
  NS=kills add_vpa raised
  add_fault 403 'match=proxy/api/v1/.*kills'
  start_controller --engines vertical --storage prometheus --prometheus-address monitoring/prometheus:9090 \
    --server "$FAULT_PROXY" --recommender-interval 1s --strategy peak
  MEMORY='.status.recommendation.containerRecommendations[0].target.memory'
  NS=signs eventually field_is vpa/latest "$MEMORY" 1150Mi
  eventually controller_logged "existing recommendations stand for kills/raised"
  reads=$(grep -c 'proxy/api/v1/.*signs' "$LAB/proxied")
  clear_faults
  NS=kills eventually field_is vpa/raised "$MEMORY" 600Mi
  assert_eq "$(grep -c 'proxy/api/v1/.*signs' "$LAB/proxied")" "$reads"
}

@test "a load that is slow but advances is healthy" {
  for nth in 1 3 5 7 9 11 13; do add_fault 429 match=proxy/api/v1/query_range "nth=$nth"; done
  start_controller --engines vertical --storage prometheus --prometheus-address monitoring/prometheus:9090 \
    --server "$FAULT_PROXY" --max-inactivity 5s
  eventually controller_logged "starting the vertical engine"
  consistently prints ok controller_get /healthz until controller_logged "read the history of 2 VPAs"
  fault_fired 7
}

@test "Mimir is found, and so is a Prometheus that is named after its operator" {
  delete /api/v1/namespaces/monitoring/services/prometheus
  prometheus_service stack prometheus-operator-kube-p-prometheus
  says "from Prometheus at stack/prometheus-operator-kube-p-prometheus:9090" ka recommend -n kills
  stop prometheus
  export PROMETHEUS_PREFIX=/prometheus
  prometheus_up --web.route-prefix /prometheus
  prometheus_service stack mimir-query-frontend
  says "from Prometheus at stack/mimir-query-frontend:9090/prometheus" ka recommend -n kills
}

@test "a server's limits divide the requests, and change no figure" {
  whole=$(peaks "$VICTORIA_URL" -n paces && peaks "$VICTORIA_URL" -n signs)
  stop victoria TERM
  victoria_up -search.maxSeries 10 -search.maxUniqueTimeseries 10 -search.maxPointsPerTimeseries 1500
  assert_eq "$(peaks "$VICTORIA_URL" -n paces && peaks "$VICTORIA_URL" -n signs)" "$whole"
  logged victoria 'error in "/api/v1/series'
  logged victoria 'error in "/api/v1/query_range'
}
