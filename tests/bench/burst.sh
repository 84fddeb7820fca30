# How long a Deployment takes to follow a burst, with the default windows. The load jumps from 5 to 1,000 times what a
# pod carries, so the panic window shows it at once. The clock runs from the moment that the source serves the new value
# until the API server shows more replicas, polled every 20 ms. Five Deployments for each source, in turn.
source "$ROOT/tests/e2e/lib/horizontal.bash"
cluster_up kcm kubelet prometheus
install_policy_crd
use_namespace burst
rounds=(1 2 3 4 5)

set_queried() { set_series "load{app=\"$1\"}" "$2"; }
set_scraped() { set_pod_metrics "$1" "busy share($2)"; }
for round in "${rounds[@]}"; do
  set_queried "queried$round" 5
  set_scraped "scraped$round" 5
  add_deployment "queried$round"
  add_deployment "scraped$round"
  add_policy "queried$round" "{maxReplicas: 2, load: {target: 10, query: \"load{app='queried$round'}\"}}"
  add_policy "scraped$round" '{minReplicas: 1, maxReplicas: 2, load: {target: 10, scrape: {port: 8080, metric: "busy"}}}'
done
start_controller --engines horizontal --prometheus-address "$PROMETHEUS_URL"

for source in queried scraped; do
  slowest=0
  for round in "${rounds[@]}"; do
    eventually condition_is "scalepolicy/$source$round" LoadKnown True
    "set_$source" "$source$round" 10000
    began=${EPOCHREALTIME/[.,]/}
    POLL_SECONDS=0.02 eventually replicas_are "$source$round" 2
    took=$((${EPOCHREALTIME/[.,]/} - began))
    slowest=$((took > slowest ? took : slowest))
  done
  figure "Burst to more replicas, $source load, slowest of ${#rounds[@]}" "$slowest / 1000000" s at-most 4
done
stop_controller
