# One controller, with all four engines on, meets each fault in turn. lib/faults.bash describes what it has to do.
# needs: faketime prlimit:util-linux
# builds: asan
# slow
load lib/all
load lib/faults

setup_file() {
  cluster_up_backdated kcm scheduler kubelet metrics prometheus faults capi
  install_vpa_crds
  install_policy_crd
  use_namespace shop
  build_world
  start_survivor
  eventually change_is_made
  eventually exists hpa/managed
  eventually condition_is vpa/web RecommendationProvided True
  accept_steady_state
  stored_samples >"$LAB/samples"
}

setup() { : >"$LAB/proxied"; }
teardown() { finish_test && is_running controller; }
teardown_file() { stop_controller; }

# bats test_tags=tsan
@test "watches expire, break in mid-line, and fall silent without closing" {
  eventually all_ask_after limit expire_watches
  : >"$LAB/proxied"
  eventually all_ask_after watch cut_watches
  mute_watches
  ask_for_change
  recovers
}

@test "the API server answers 429 and 500, cuts its answers short, and stalls" {
  for action in 429 500 cut stall; do
    : >"$LAB/proxied"
    add_fault "$action"
    cut_watches
    eventually all_watches_fail
    eventually not controller_get /readyz
    controller_get /healthz
    clear_faults
    for plural in "${WATCHED[@]}"; do not grep -a "/$plural?limit" "$LAB/proxied"; done
  done
  ask_for_change
  recovers
}

@test "every write fails once after it has taken effect" {
  for write in scalepolicies/batch/status deployments/batch/scale verticalpodautoscalers/tuned/status /resize \
    machinedeployments/workers/scale checkpoints/web-app; do
    add_fault lose "match=^PATCH .*$write" nth=1
  done
  ask_for_change
  eventually fault_fired 6
  recovers
}

@test "permissions are withdrawn and restored" {
  # Metrics alone go first: a pass that has lost its pods as well stops before it asks for them.
  roles=/apis/rbac.authorization.k8s.io/v1/clusterroles
  readers=$(field "$roles" '.items[] | select(.metadata.name | startswith("kubectl-autoscale"))
    | select(any(.rules[]?.apiGroups[]?; . == "metrics.k8s.io")) | {metadata: {name: .metadata.name}, rules}')
  set_rules() { # EDIT
    while read -r role; do merge "$roles/$(jq -r .metadata.name <<<"$role")" "$(jq "$1" <<<"$role")"; done <<<"$readers"
  }
  set_rules '.rules |= map(select(.apiGroups != ["metrics.k8s.io"]))'
  eventually controller_logged 'pods.metrics.k8s.io is forbidden'

  bindings=/apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  saved=$(field "$bindings" '.items[] | select(.metadata.name | startswith("kubectl-autoscale")) | .metadata |= {name}')
  for name in $(jq -r .metadata.name <<<"$saved"); do delete "$bindings/$name"; done
  ask_for_change
  eventually all_ask_after limit cut_watches
  eventually controller_logged 'cannot (watch|list) resource "scalepolicies"'
  controller_get /healthz
  set_rules .
  while read -r binding; do create "$bindings" "$binding"; done <<<"$saved"
  recovers
}

@test "the metrics API and Prometheus hang for longer than a stable window, and a policy that cannot be read shrinks nothing" {
  add_deployment stale 2 "$ON_FIRST_NODE"
  set_pod_metrics stale 'busy 10'
  add_policy stale '{minReplicas: 1, load: {target: 10, scrape: {port: "http", metric: "busy"}}}'
  eventually condition_is scalepolicy/stale LoadKnown True
  signal metrics STOP
  signal prometheus STOP
  ask_for_change
  eventually replicas_are batch "$(wanted_step)"
  add_fault 500 'match=^GET .*/scalepolicies\?'
  cut_watches
  eventually fault_met 'scalepolicies\?watch'
  set_pod_metrics stale 'busy 0'
  eventually condition_is scalepolicy/api LoadKnown False
  eventually field_is scalepolicy/stale .status.desiredReplicas 1
  consistently replicas_are stale 2 until elapsed 1
  controller_logged 'no usage is being sampled.*timed out'
  controller_get /healthz
  signal metrics CONT
  signal prometheus CONT
  clear_faults
  eventually replicas_are stale 1
  recovers
}

@test "a scrape without end is cut off at its limit" {
  cap_memory
  add_deployment endless 2 "$ON_FIRST_NODE"
  set_pod_metrics endless '!endless'
  add_policy endless '{minReplicas: 1, load: {target: 10, scrape: {port: "http", metric: "busy"}}}'
  eventually says '16 MiB' field scalepolicy/endless .status.conditions
  replicas_are endless 2
  delete scalepolicy/endless
  [[ $VARIANT != static ]] || assert_between "$(memory_kib controller VmHWM)" 0 $((12 << 10))
  recovers
}

@test "the CRDs are deleted and come back, and history is stored again" {
  before=$(vertical_state)
  ka reconfigure checkpoints-gc-interval=1h --wait
  for crd in verticalpodautoscalers.autoscaling.k8s.io verticalpodautoscalercheckpoints.autoscaling.k8s.io \
    scalepolicies.kubectl-autoscale.dev; do
    delete "crd/$crd"
  done
  eventually controller_logged 'waiting for the VerticalPodAutoscaler CRD'
  # If a checkpoint is created just as the server empties the collection, the server waits a minute and tries again.
  WITHIN=150 eventually field_is crd '[.items[].metadata.deletionTimestamp | values]' '[]'
  eventually replicas_are asleep 1
  # The garbage collector can take minutes over an owner whose kind is gone.
  delete hpa
  install_policy_crd
  add_policies
  install_vpa_crds
  add_vpas
  ask_for_change
  eventually condition_is vpa/dormant RecommendationProvided True
  ka reconfigure checkpoints-gc-interval-
  # The dormant workload's too, though it has no new sample to store.
  eventually field_is checkpoint '[.items[] | select(.status.totalSamplesCount >= 2880)] | length' 3
  eventually replicas_are asleep 0
  eventually exists hpa/managed
  eventually condition_is vpa/web RecommendationProvided True
  assert_eq "$(vertical_state)" "$before"
  accept_steady_state
  recovers
}

@test "kill -9 comes at random moments" {
  RANDOM=${FAULT_SEED:-9}
  for _ in 1 2; do
    ask_for_change
    for _ in {1..6}; do
      sleep "0.$((RANDOM % 10))$((RANDOM % 10))"
      is_running controller
      kill_controller
      start_survivor
    done
    recovers
  done
}

@test "the wall clock jumps forward and back" {
  day=86400
  (($(wanted_step) == 2)) || ask_for_change
  eventually change_is_made
  stop_controller
  start_on_false_clock --scale-down-unneeded-time 1h
  ask_for_change
  eventually ready_replicas_are batch 1
  for jump in +$((20 * day)) -$((3 * day)); do
    # First the controller's clock alone, then that of the nodes too.
    for age in 0 $((-jump)); do
      set_clock "$jump"
      set_usage web cpu=50m memory=100Mi "age=$age"
      eventually clock_is_off_by "$jump"
      vertical_passes 2
      eventually has_stored_more_than "$(stored_samples)"
      size_is workers 2
    done
    set_usage web cpu=50m memory=100Mi
  done
  set_clock +0
  eventually clock_is_off_by 0
  eventually has_stored_more_than "$(stored_samples)"
  restart_survivor
  recovers
}

@test "the API server restarts" {
  ask_for_change
  apiserver_stop
  eventually not controller_get /readyz
  controller_get /healthz
  apiserver_start
  # If the stop cut off its verdict on the new pod, the scheduler would not give it again for five minutes.
  stop scheduler
  scheduler_up
  recovers
}
