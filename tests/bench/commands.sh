# `status` and `scale --replicas` beside kubectl, on 10 workloads that each have an HPA and a VPA. kubectl's discovery
# cache is warm, both use the same kubeconfig, and the API server speaks TLS 1.3 alone.
API_FLAGS=--tls-min-version=VersionTLS13 cluster_up
ka install --crds-only >/dev/null
seed_fleet --workloads 10 --pods-per 2 --vpas
use_namespace fleet-000
kubectl get deploy -o name | xargs kubectl autoscale --max 5 >/dev/null
kubectl get hpa >/dev/null

compare() { # NAME OURS KUBECTL'S
  race 5 20 "$BINARY $2" "kubectl $3"
  figure "$1: wall time" "$(raced 0 wall) * 1000" ms
  figure "$1: wall time, of kubectl's" "$(raced 0 wall) / $(raced 1 wall)" x at-most 0.333
  figure "$1: processor, of kubectl's" "$(raced 0 cpu) / $(raced 1 cpu)" x at-most 0.1
}
compare status status "get hpa"

# Each run changes the count, so that neither side can skip its write.
printf '%s\n' "$(declare -f api fail)" "api PATCH $(path_of deploy/app-00000/scale) '{\"spec\": {\"replicas\": 2}}'" >"$LAB/reset"
PREPARE="bash $LAB/reset" compare "scale --replicas" "scale deploy/app-00000 --replicas 3" "scale deploy/app-00000 --replicas 3"
