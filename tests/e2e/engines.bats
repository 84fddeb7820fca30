# What all engines share: the watches, and the check for a rival.
load lib/all
load lib/nodes
load lib/vertical
load lib/wake

setup_file() {
  cluster_up kcm kubelet metrics capi
  install_vpa_crds
  install_policy_crd
}

setup() { use_namespace; }

# One line for each watch: the kind's plural, and the name if it is the watch of a single name.
watches() {
  jq -rR 'fromjson? | select(.verb == "watch" and (.userAgent // "" | startswith("kubectl-autoscale")))
    | .objectRef | "\(.resource) \(.name // "")"' "$LAB/audit.log" | sort
}

# add_resizable NAME: a pod that is far below its history, with a VPA that resizes in place.
add_resizable() {
  add_checkpoint "$1" app
  add_busy_app "$1" '.spec.updatePolicy = {updateMode: "InPlace", minReplicas: 1}'
}

is_resized() { says "${STORED_TARGET% *}" field pod '.items[].spec.containers[0].resources.requests.cpu'; }

@test "with every engine on, each kind is watched once" {
  add_resizable sized
  add_hpa foreign sized '.spec.metrics = [{type: "Pods", pods: {metric: {name: "x"}, target: {type: "AverageValue", averageValue: "1"}}}]'
  add_sleeper asleep
  add_group workers 0 0:3
  forget_requests
  # A watch lasts for at least two request timeouts, so none is renewed during the test.
  start_controller --engines vertical,horizontal,resize,nodes --request-timeout 10m --leader-elect \
    --advertise-address "$NODE_IP" --recommender-interval 300ms --updater-interval 300ms --scan-interval 300ms
  eventually is_resized
  eventually not has_no_slice asleep
  eventually metric_reaches 'step_duration_seconds_count.*"nodes",step="pass"' 2
  local kind
  for kind in pods nodes deployments replicasets horizontalpodautoscalers verticalpodautoscalers scalepolicies \
    machinedeployments services; do
    eventually says "$kind " watches
  done
  assert_eq "$(watches | uniq -d)" ""
}

# add_lease NAME [RENEWED]: held by another program, and renewed at a jq time.
add_lease() {
  create lease "$(jq -n --arg name "$1" '{metadata: {name: $name}, spec: {holderIdentity: "it", leaseDurationSeconds: 600,
    renewTime: ('"${2:-now}"' | todate | sub("Z"; ".000000Z"))}}')"
}

# empower VERB RESOURCE: throughout the cluster, for a service account of $NS.
empower() {
  kubectl create clusterrole "$NS-$1" --verb "$1" --resource "$2"
  kubectl create clusterrolebinding "$NS-$1" --clusterrole "$NS-$1" --serviceaccount "$NS:rival"
}

pass_of() { KUBECONFIG=$(controller_kubeconfig) ka run --once --engines "$@"; }
stands_by() { says "$1" pass_of "${@:2}"; } # TEXT ENGINE FLAG...

@test "a node autoscaler counts only where an administrator stands behind it" {
  add_lease karpenter-leader-election
  empower list nodes
  kubectl create rolebinding owner --clusterrole cluster-admin --serviceaccount "$NS:rival"
  pass_of nodes
  stands_by "Karpenter (Lease $NS/karpenter-leader-election) is active" nodes --rival-namespaces "a,$NS"
  empower patch nodes
  eventually stands_by "Karpenter (Lease $NS/karpenter-leader-election) is active" nodes
  delete lease/karpenter-leader-election

  export NS=kube-system
  add_lease karpenter-leader-election 'now - 1300'
  add_lease cluster-autoscaler 4070908800
  create configmap '{"metadata": {"name": "cluster-autoscaler-status"}}'
  updated() { merge configmap/cluster-autoscaler-status "{\"metadata\": {\"annotations\": {\"cluster-autoscaler.kubernetes.io/last-updated\": \"$1\"}}}"; }
  updated "2099-01-01 00:00:00 +0000 UTC"
  pass_of nodes
  updated "$(TZ=CET-1 date '+%F %T.%N %z %Z')"
  stands_by "Cluster Autoscaler (ConfigMap kube-system/cluster-autoscaler-status) is active" nodes
  delete configmap/cluster-autoscaler-status
}

@test "a tenant's pod and Lease stop no vertical engine, and the VPA project's own do" {
  local tenant=$NS
  add_resizable web
  use_namespace vpa
  add_deployment vpa-updater
  add_lease vpa-recommender-lease
  eventually ready_replicas_are vpa-updater 1
  pass_of vertical
  NS=$tenant target_is web "app $STORED_TARGET"
  run -0 pass_of resize --dry-run
  assert_contains "$output" "/resize"

  empower create pods/eviction
  eventually stands_by "the VPA updater is active (Pod vpa/vpa-updater-" resize --dry-run
  empower patch verticalpodautoscalers.autoscaling.k8s.io/status
  eventually stands_by "the VPA recommender is active (it holds the Lease vpa/vpa-recommender-lease)" vertical
}
