# Faults that need a controller of their own: what a restart must not forget, and lists of several pages.
# release

load lib/all
load lib/horizontal
load lib/recommend

setup_file() {
  cluster_up metrics prometheus faults
  install_vpa_crds
  install_policy_crd
}
setup() {
  use_namespace
  : >"$LAB/proxied"
}

start_horizontal() {
  start_controller --engines horizontal --server "$FAULT_PROXY" --prometheus-address "$PROMETHEUS_URL" --stable-window 6s \
    --scale-to-zero-grace-period 1s "$@"
}
start_vertical() { start_controller --engines vertical --server "$FAULT_PROXY" --recommender-interval 200ms "$@"; }
sleepers() { NS=kubectl-autoscale field configmap/kubectl-autoscale-status '.data["horizontal-memory"] | fromjson | map(.name) | sort | join(" ")'; }

@test "the count of restores survives kill -9" {
  add_deployment web 3
  add_policy web '{minReplicas: 3, maxReplicas: 3}'
  start_horizontal
  eventually condition_is scalepolicy/web Ready True
  set_replicas_as argocd-controller web 1
  for count in 1 2 3; do
    eventually field_is scalepolicy/web '.status.restores | length' "$count"
    replicas_are web 3
    kill_controller
    set_replicas_as argocd-controller web 1
    start_horizontal
  done
  eventually condition_is scalepolicy/web Ready False ReplicasConflict
  says 'argocd-controller keeps resetting the replicas' ka status deploy/web
  replicas_are web 1
  ka scale deploy/web --min 2 --max 2
  eventually field_is scalepolicy/web '.status | [.replicas, .restores]' '[2,null]'
}

@test "a lost answer is not taken for a reset while the writer cannot be looked up" {
  add_deployment web 1
  add_policy web '{minReplicas: 3, maxReplicas: 3}'
  add_fault lose 'match=^PATCH .*/scale\?' nth=1
  add_fault 500 'match=^GET .*/deployments/web$' nth=1
  start_horizontal -n "$NS"
  eventually fault_fired 2
  eventually field_is scalepolicy/web .status.replicas 3
  eventually prints 2 grep -c '^GET .*/deployments/web\( !500\)\?$' "$LAB/proxied"
  set_replicas_as kubectl-autoscale web 1
  eventually field_is scalepolicy/web '.status | [(.changes | length), .restores]' '[1,null]'
}

@test "a workload whose policy is deleted with no controller running comes up when one starts" {
  for name in deleted kept touched; do
    add_deployment "$name" 0
    add_policy "$name" '{load: {target: 10, query: "vector(0)"}}'
  done
  start_horizontal
  eventually prints "deleted kept touched" sleepers
  kill_controller
  delete scalepolicy/deleted
  delete scalepolicy/touched
  set_replicas_as kubectl touched 1
  set_replicas_as kubectl touched 0
  add_fault 403 'match=^PATCH .*/scale\?' times=2
  start_horizontal
  eventually prints kept sleepers
  field_is deploy '[.items[].spec.replicas]' '[1,0,0]'

  # The same holds if it is running, but may not write for a while.
  add_fault 403 'match=^PATCH .*/scale\?' times=2
  delete scalepolicy/kept
  eventually prints "" sleepers
  field_is deploy '[.items[].spec.replicas]' '[1,1,0]'
}

@test "a restored VPA waits for its history, and a reading from the future is reported" {
  add_deployment web 1
  create pod '{"metadata": {"name": "web-0", "labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "app"}]}}'
  merge pod/web-0/status '{"status": {"phase": "Running"}}'
  set_usage web cpu=5m memory=10Mi
  add_checkpoint web app 48
  add_vpa web
  add_fault 500 'match=^GET .*checkpoints'
  start_vertical -n "$NS" --strategy vpa
  eventually fault_fired 3
  field_is vpa/web .status null
  clear_faults
  eventually field_is vpa/web '.status.recommendation.containerRecommendations[0].target.cpu' 296m
  set_usage web cpu=5m memory=10Mi age=-7200
  eventually controller_logged 'web-0 is dated over an hour ahead'
}

@test "a page token expires, a page is cut short, and an overloaded server is not asked for every write" {
  seed_fleet --workloads 30 --pods-per 17 --containers 1 --vpas
  add_fault 410 'match=/v1/pods\?.*continue=' nth=1
  add_fault cut 'match=/v1/pods\?.*continue=' nth=2
  add_fault 429 'match=^PATCH .*/verticalpodautoscalers/.*/status'
  start_vertical --request-timeout 2s
  eventually metric_reaches 'errors_total.*vertical' 2
  eventually metric_reaches 'seconds_count.*step="write_statuses"' 1
  assert_between "$(grep -a 'status.*!429' "$LAB/proxied" | sort -u | wc -l)" 1 10
  prints 2 grep -ac 'continue=.* !' "$LAB/proxied"
  clear_faults
  eventually field_is /apis/autoscaling.k8s.io/v1/verticalpodautoscalers \
    '[.items[] | select(.metadata.namespace | startswith("fleet")).status.recommendation | values] | length' 30
}
