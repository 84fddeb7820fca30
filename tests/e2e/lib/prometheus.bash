# A real Prometheus. It has a pod's address, since the API server proxies to no other kind.

PROMETHEUS_IP=10.244.0.9
export PROMETHEUS_URL=http://$PROMETHEUS_IP:9090

# prometheus_backfill FILE: adds history in the OpenMetrics format. Call it while Prometheus is not running.
prometheus_backfill() {
  promtool tsdb create-blocks-from openmetrics --quiet --max-block-duration 1000h "$1" "$LAB/prometheus"
}

# prometheus_up [FLAG...]: twice a second it scrapes what set_series wrote. Stop it with `stop prometheus`.
# With --web.route-prefix, set PROMETHEUS_PREFIX to the same.
prometheus_up() {
  mkdir -p "$LAB/exported" && touch "$LAB/exported/metrics.txt"
  is_running exporter || spawn exporter python3 -m http.server --bind 127.0.0.1 --directory "$LAB/exported" 9100
  cat >"$LAB/prometheus.yaml" <<END
scrape_configs:
- job_name: exported
  scrape_interval: 500ms
  metrics_path: /metrics.txt
  honor_labels: true
  static_configs: [{targets: ["127.0.0.1:9100"]}]
END
  spawn_go prometheus prometheus --config.file "$LAB/prometheus.yaml" --storage.tsdb.path "$LAB/prometheus" \
    --storage.tsdb.retention.time 10y --web.listen-address "$PROMETHEUS_IP:9090" "$@"
  await prometheus curl -fsS "$PROMETHEUS_URL${PROMETHEUS_PREFIX:-}/-/ready"
}

export VICTORIA_URL=http://$PROMETHEUS_IP:8428

# victoria_up [FLAG...]: a real VictoriaMetrics. Stop it with `stop victoria TERM`, so that it saves its data.
victoria_up() {
  spawn_go victoria victoria-metrics -storageDataPath "$LAB/victoria" -retentionPeriod 10y -memory.allowedBytes 200MB \
    -httpListenAddr "${VICTORIA_URL#*//}" "$@"
  await victoria curl -fsS "$VICTORIA_URL/health"
}

# victoria_backfill FILE: adds history in the OpenMetrics format while it runs, and waits until all can be read.
victoria_backfill() {
  sed '/^#/d; s/$/000/' "$1" | curl -fsS -X POST -T - "$VICTORIA_URL/api/v1/import/prometheus"
  victoria_holds() {
    curl -fsS "$VICTORIA_URL/internal/force_flush" "$VICTORIA_URL/internal/resetRollupResultCache" &&
      curl -fsS "$VICTORIA_URL/api/v1/export/csv" -d format=__timestamp__:unix_s -d 'match[]={__name__!=""}' | wc -l
  }
  eventually prints "$(grep -vc '^#' "$1")" victoria_holds
}

# promql QUERY: prints the value of each series.
promql() { curl -fsS "$PROMETHEUS_URL/api/v1/query" --data-urlencode "query=$1" | jq -r '.data.result[].value[1]'; }

# set_series SERIES [VALUE]: exports it, or with no value withdraws it, and waits until a running Prometheus agrees.
set_series() {
  local file=$LAB/exported/metrics.txt
  {
    series="$1 " awk 'index($0, ENVIRON["series"]) != 1' "$file"
    [[ -z ${2:-} ]] || echo "$1 $2"
  } | replace_file "$file"
  ! is_running prometheus || eventually prints "${2:-}" promql "$1"
}

# prometheus_service [NAMESPACE [NAME]]: makes it the Service monitoring/prometheus, with the port "web", 9090.
prometheus_service() {
  local NS=${1:-monitoring} name=${2:-prometheus}
  exists "namespace/$NS" 2>/dev/null || create namespace "{\"metadata\": {\"name\": \"$NS\"}}"
  create pod <<END
{"metadata": {"name": "$name-0", "annotations": {"standin/ignore": "true"}},
 "spec": {"nodeName": "monitoring", "containers": [{"name": "prometheus", "image": "images.example/prometheus:2"}]}}
END
  merge "pod/$name-0/status" "{\"status\": {\"podIP\": \"$PROMETHEUS_IP\", \"podIPs\": [{\"ip\": \"$PROMETHEUS_IP\"}]}}"
  create service <<END
{"metadata": {"name": "$name", "labels": {"app.kubernetes.io/name": "prometheus"}},
 "spec": {"ports": [{"name": "web", "port": 9090}]}}
END
  create "/api/v1/namespaces/$NS/endpoints" <<END
{"metadata": {"name": "$name"}, "subsets": [{"ports": [{"name": "web", "port": 9090}],
 "addresses": [{"ip": "$PROMETHEUS_IP", "targetRef": {"kind": "Pod", "namespace": "$NS", "name": "$name-0"}}]}]}
END
  eventually api GET "/api/v1/namespaces/$NS/services/$name:9090/proxy${PROMETHEUS_PREFIX:-}/-/ready"
}
