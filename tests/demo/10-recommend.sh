title "Right-sizing: what should these workloads request?"
narrate "Starting a real etcd, API server, controller-manager and Prometheus. Kubelets and metrics-server are stand-ins."
cluster_up kcm kubelet metrics
use_namespace shop

# workload NAME REPLICAS CPU-REQUEST MEMORY-REQUEST MILLICORES MIB: with a week of history that follows the day.
workload() {
  set_usage "$1" "cpu=${5}m memory=${6}Mi"
  add_deployment "$1" "$2" ".spec.template.spec.containers[0].resources.requests = {cpu: \"$3\", memory: \"$4\"}"
  eventually ready_replicas_are "$1" "$2"
  pods_of "$1" | awk -v now="$EPOCHSECONDS" -v cores="$5e-3" -v mib="$6" -v lab="$LAB" '{
    labels = "{namespace=\"shop\",pod=\"" $1 "\",container=\"app\"}"
    used = 0
    for (time = now - 7 * 86400; time < now; time += 120) {
      daily = sin(time / 86400 * 6.283)
      used += 120 * cores * (0.7 + 0.35 * daily + 0.2 * rand())
      printf "container_cpu_usage_seconds_total%s %.3f %d\n", labels, used, time >>(lab "/cpu")
      printf "container_memory_working_set_bytes%s %.0f %d\n", labels, mib * 2^20 * (0.9 + 0.1 * daily), time >>(lab "/memory")
    }
  }'
}
workload web 3 2 4Gi 400 700
workload checkout 2 100m 256Mi 650 480
workload search 2 500m 1Gi 420 860
cat "$LAB/cpu" "$LAB/memory" - <<<'# EOF' >"$LAB/history"
prometheus_backfill "$LAB/history"
prometheus_up
prometheus_service

narrate "Nothing of ours is installed. It finds the cluster's Prometheus, which holds a week of history."
show 'kubectl autoscale recommend'
narrate "Why that figure?"
show 'kubectl autoscale recommend deploy/web -o wide'
narrate "It is a filter too."
show "kubectl get deploy -o name | kubectl autoscale recommend - -o json | jq -c '.items[] | {name} + .containerRecommendations[0].target'"

narrate "As a controller it replaces the VPA recommender. Each workload gets a VerticalPodAutoscaler."
show 'kubectl autoscale install --crds-only'
for name in web checkout search; do add_vpa $name; done
styled 1 "\$ kubectl autoscale run --storage prometheus --prometheus-address $PROMETHEUS_URL &"
start_controller --storage prometheus --prometheus-address "$PROMETHEUS_URL"
for name in web checkout search; do eventually condition_is vpa/$name RecommendationProvided True; done
show 'kubectl autoscale status'
narrate "$(printf 'The binary is %d KiB, and the controller is using %d KiB of memory.' \
  $(($(wc -c <"$BINARY") / 1024)) "$(memory_kib controller)")"
