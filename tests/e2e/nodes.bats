# The nodes engine, with the real scheduler and controller-manager, and a stand-in for Cluster API v1beta2.
load lib/all
load lib/nodes

setup_file() { cluster_up kcm scheduler kubelet faults capi; }
setup() { use_namespace; }

teardown() {
  finish_test && none_lost
  local status=$?
  clear_cluster
  return "$status"
}

is_cordoned() { field_is "node/$1" .spec.unschedulable true; }

# A group of one node, $node, whose one pod could move to the node "spare".
add_movable_pod() {
  add_group workers 1 0:3
  eventually node_count_is workers 1
  node=$(nodes_of workers)
  add_workload web 1 1
  eventually ready_replicas_are web 1
  add_node spare
}

@test "groups grow from zero for the pods that suit them, and shrink to their minimum" {
  add_group workers 0 1:10
  add_group large 0 0:10 cpu=64 memory=256Gi
  add_group gpu 0 0:10 taints=gpu=yes:NoSchedule gpu-type=example.com/gpu gpu-count=2
  create daemonset '{"metadata": {"name": "agent"}, "spec": {"selector": {"matchLabels": {"app": "agent"}}, "template": {
    "metadata": {"labels": {"app": "agent"}},
    "spec": {"containers": [{"name": "app", "image": "agent", "resources": {"requests": {"cpu": "500m"}}}]}}}}'
  add_workload web 7 1 '.nodeSelector.pool = "workers"'
  add_workload train 3 100m '.tolerations = [{key: "gpu", operator: "Exists"}]
    | .containers[0].resources.limits["example.com/gpu"] = 1'
  add_workload huge 1 100
  eventually prints 11 field pod '[.items[].status.conditions[]? | select(.reason == "Unschedulable")] | length'
  forget_requests
  start_controller "${HASTY[@]}" --scale-down-delay-after-add 1h

  eventually ready_replicas_are web 7
  eventually ready_replicas_are train 3
  consistently size_is workers 3 until passes_go_by 3
  size_is gpu 2
  size_is large 0
  assert_eq "$(writes | grep -c /scale)" 2
  eventually has_event TriggeredScaleUp
  eventually has_event NotTriggerScaleUp
  run -3 ka status nodes --check
  assert_matches "$output" 'huge-[^ ]+ +1 +Stuck +gpu: taint gpu; large: too little cpu; workers: too little cpu'

  stop_controller
  start_controller "${HASTY[@]}"
  delete deploy/train
  merge deploy/web '{"spec": {"replicas": 2}}'
  eventually node_count_is gpu 0
  eventually node_count_is workers 1
  eventually ready_replicas_are web 2
  delete deploy/web
  eventually says "needs it for its minimum of 1" ka status nodes
  consistently size_is workers 1 until passes_go_by 3
  eventually no_marks_left
}

@test "a paused Cluster keeps its nodes, and so does a freeze, which undoes a drain and lets groups grow" {
  local home=(--configmap "$NS/nodes")
  add_movable_pod
  create "$(capi_path clusters)" "{\"apiVersion\": \"cluster.x-k8s.io/$CAPI_VERSION\", \"kind\": \"Cluster\",
    \"metadata\": {\"name\": \"test\"}, \"spec\": {\"paused\": true}}"
  start_controller "${HASTY[@]}" "${home[@]}" --node-delete-delay-after-taint 1h
  eventually says "its group is skipped: it is paused" ka status nodes "${home[@]}"
  consistently no_marks_left until passes_go_by 3
  merge "$(capi_path clusters/test)" '{"spec": {"paused": false}}'
  eventually is_cordoned "$node"

  ka reconfigure "${home[@]}" freeze=true --wait
  eventually controller_logged "undone: the controller is frozen"
  consistently no_marks_left until passes_go_by 3
  add_workload batch 1 4 '.nodeSelector.pool = "workers"'
  eventually size_is workers 2
}

@test "the price expander takes the cheapest group, and the next when its machine fails" {
  local type
  for type in cheap fair dear; do
    add_group "$type" 0 0:3 "labels=pool=$type,node.kubernetes.io/instance-type=$type"
  done
  merge "$(group_path cheap)" '{"metadata": {"annotations": {"standin/provision": "fail"}}}'
  printf 'instance-type,hourly\ncheap,0.1\nfair,0.2\ndear,0.3\n' >"$LAB/prices.csv"
  add_workload web 1 1
  start_controller "${HASTY[@]}" --expander price --prices "$LAB/prices.csv"
  eventually ready_replicas_are web 1
  controller_logged "group cheap failed: a machine failed"
  size_is fair 1
  size_is dear 0
  says "uses assumed prices, since it cannot read" ka status nodes --prices "$LAB/absent.csv"
}

@test "a pod that is refused for a reason that we cannot see gets one node, and no more" {
  add_group workers 1 0:5
  add_workload web 1 1
  eventually ready_replicas_are web 1
  # No scheduler has this name, so the refusal that is written here stays.
  add_workload odd 1 1 '.schedulerName = "strict"'
  eventually field_is pod '.items | length' 2
  merge "pod/$(field pod '.items[].metadata.name | select(startswith("odd"))')/status" '{"status": {"conditions": [
    {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "not today"}]}}'
  start_controller "${HASTY[@]}" --scheduler-refusal-time 2s --scale-down-delay-after-add 5s
  eventually controller_logged "grew group workers from 1 to 2"
  eventually says "keeps refusing it (not today); a new or empty node did not help" ka status nodes
  eventually node_count_is workers 1
  consistently size_is workers 1 until passes_go_by 30
}

@test "a budget that allows no disruption keeps its node, until it allows one" {
  add_movable_pod
  add_budget web 0
  start_controller "${HASTY[@]}"
  eventually says "is under budget web, which allows no disruption" ka status "node/$node"
  consistently no_marks_left until passes_go_by 5
  merge pdb/web '{"spec": {"maxUnavailable": 1}}'
  eventually node_count_is workers 0
  eventually field_is pod '[.items[].spec.nodeName]' '["spare"]'
}

@test "a pod that must not move, arriving during a drain, has it undone" {
  add_movable_pod
  add_fault hold 'match=PATCH /api/v1/nodes' nth=1
  start_controller "${HASTY[@]}" --server "$FAULT_PROXY"
  eventually fault_fired
  create pod "{\"metadata\": {\"name\": \"late\"}, \"spec\": {\"nodeName\": \"$node\", \"containers\": [{\"name\": \"app\", \"image\": \"app\"}]}}"
  clear_faults
  eventually controller_logged "undone: pod $NS/late has no controller"
  no_marks_left
  field_is pod '[.items[].spec.nodeName] | unique' "[\"$node\"]"
}

@test "a budget that closes during a drain has it undone, and others' marks stay" {
  add_movable_pod
  merge "node/$node" '{"spec": {"unschedulable": true, "taints": [{"key": "theirs", "effect": "NoSchedule"}]}}'
  add_fault hold 'match=PATCH /api/v1/nodes' nth=1
  start_controller "${HASTY[@]}" --max-pod-eviction-time 1s --server "$FAULT_PROXY"
  eventually fault_fired
  add_budget web 0
  clear_faults
  eventually controller_logged "undone: evict pod .*disruption budget"
  controller_logged "undone: .*the pod is under budget web"
  field_is "node/$node" '[.spec.unschedulable, .spec.taints[].key, .metadata.annotations]' '[true,"theirs",null]'
  size_is workers 1
}

# bats test_tags=tsan
@test "a drain is undone at shutdown, and after a crash by a successor or by install --remove" {
  add_movable_pod
  start_controller "${HASTY[@]}" --node-delete-delay-after-taint 1h
  eventually is_cordoned "$node"
  stop_controller
  no_marks_left

  start_controller "${HASTY[@]}" --node-delete-delay-after-taint 1h
  eventually is_cordoned "$node"
  kill_controller
  start_controller "${HASTY[@]}" --scale-down-enabled=false
  eventually no_marks_left
  stop_controller

  start_controller "${HASTY[@]}" --node-delete-delay-after-taint 1h
  eventually is_cordoned "$node"
  kill_controller
  ka install --remove --configmap "$NS/nodes"
  no_marks_left
}

@test "a node stays for the leader, another Machine's mark, or a pool without Machines" {
  add_group workers 1 0:3
  KIND=MachineSet add_group marked 2 0:3
  KIND=MachinePool add_group pool 0 0:3
  eventually node_count_is marked 2
  eventually node_count_is workers 1
  merge "$(capi_path "machines/$(nodes_of marked | head -1)")" '{"metadata": {"annotations": {"cluster.x-k8s.io/delete-machine": ""}}}'
  add_workload web 1 1 '.nodeSelector.pool = "pool"'
  NODE_NAME=$(nodes_of workers) start_controller "${HASTY[@]}"
  eventually ready_replicas_are web 1
  forget_requests
  delete deploy/web
  eventually says "no Machine for each node" ka status nodes
  eventually says "the controller runs on it" ka status nodes
  says "already carries the delete annotation" ka status nodes
  consistently not says /nodes/ writes until passes_go_by 5
}

@test "a MachinePool with a Machine for each node loses the unneeded one, not its oldest" {
  KIND=MachinePool add_group pool 1 0:3 standin/machines=true gpu-count=1
  add_workload train 1 1 '.containers[0].resources.limits["nvidia.com/gpu"] = 1'
  eventually ready_replicas_are train 1
  node=$(nodes_of pool)
  merge "$(capi_path machinepools/pool)" '{"spec": {"replicas": 2}}'
  eventually node_count_is pool 2
  start_controller "${HASTY[@]}"
  eventually prints "$node" nodes_of pool
  KIND=MachinePool size_is pool 1
}

@test "a scale-up that times out is taken back, and the next group is tried" {
  add_group first 0 0:3 standin/provision=never cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime=2s
  add_group second 0 0:3 standin/provision=nothing cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime=1s
  add_group third 0 0:3
  NS=kube-system create configmap '{"metadata": {"name": "cluster-autoscaler-priority-expander"},
    "data": {"priorities": "30: [first]\n20: [second]\n10: [\".*\"]"}}'
  add_workload web 1 1
  start_controller "${HASTY[@]}" --expander priority
  eventually ready_replicas_are web 1
  node_count_is third 1
  eventually size_is first 0
  eventually size_is second 0
  controller_logged "group first failed: a node was not ready within 2s"
  controller_logged "group second failed: no machine was created within 1s"
  eventually says "first 0 backing off" backoffs
  eventually says "problem: group first is backing off" ka status
  run -3 ka status --check

  kill_controller
  start_controller "${HASTY[@]}" --expander priority
  merge deploy/web '{"spec": {"replicas": 5}}'
  eventually ready_replicas_are web 5
  node_count_is third 2
  not controller_logged "group first"
}
backoffs() { ka status nodes -o json | jq -r '.groups[] | "\(.name) \(.size) \(.note)"'; }

@test "bounds change live, with this engine's permissions alone, and a bad list changes nothing" {
  local home=(--configmap "$NS/nodes")
  controller_kubeconfig "$NS/nodes" nodes
  add_group workers 0 -
  add_group other 0 -
  add_workload web 3 3 '.nodeSelector.pool = "workers"'
  start_controller "${HASTY[@]}" "${home[@]}" --nodes 0:1:workers --nodes 0:4:other
  eventually ready_replicas_are web 1
  eventually says "workers: at its maximum size" ka status nodes "${home[@]}"

  ka reconfigure "${home[@]}" --nodes 0:2:workers --wait
  eventually ready_replicas_are web 2
  field_is configmap/nodes '.data.settings | fromjson | [.nodeGroups[] | [.name, .maxSize]]' '[["workers",2],["other",4]]'
  says "grows to 3" ka status nodes "${home[@]}" --nodes 0:9:workers
  run -1 ka reconfigure "${home[@]}" --nodes 3:2:workers
  assert_contains "$output" "maxSize 2 is below minSize 3"
  says "wrokers does not exist; did you mean workers?" ka reconfigure "${home[@]}" --nodes 0:2:wrokers --dry-run

  merge configmap/nodes '{"data": {"settings":
    "{nodeGroups: [{name: workers, minSize: 0, maxSize: 9}, {name: other, minSize: 5, maxSize: 4}]}"}}'
  eventually has_event FailedToBeLoaded
  consistently size_is workers 2 until passes_go_by 3
  delete deploy/web
  eventually node_count_is workers 0
}

@test "replicas that another writer keeps resetting are left alone" {
  add_group workers 0 0:3 standin/frozen=true
  start_controller "${HASTY[@]}" --enforce-node-group-min-size --nodes 1:3:workers
  for _ in 1 2 3 4; do
    eventually size_is workers 1
    merge "$(group_path workers)?fieldManager=gitops" '{"spec": {"replicas": 0}}'
  done
  eventually controller_logged "gitops keeps resetting its replicas"
  size_is workers 0

  eventually says "gitops keeps resetting" ka status
  says "gitops keeps resetting" ka status nodes
  kill_controller
  start_controller "${HASTY[@]}" --enforce-node-group-min-size --nodes 1:3:workers
  eventually controller_logged "gitops keeps resetting its replicas"
  consistently size_is workers 0 until passes_go_by 2
}

@test "another autoscaler stops us, and a group with bad annotations is skipped alone" {
  add_group workers 0 0:3
  add_group broken 0 0:many
  add_workload web 1 1
  create lease "$(jq -n '{metadata: {name: "cluster-autoscaler"},
    spec: {holderIdentity: "it", leaseDurationSeconds: 600, renewTime: (now | todate | sub("Z"; ".000000Z"))}}')"
  start_controller "${HASTY[@]}"
  eventually says "Stuck   Cluster Autoscaler" ka status nodes
  consistently size_is workers 0 until passes_go_by 3
  controller_logged "not scaling nodes: Cluster Autoscaler \(Lease $NS/cluster-autoscaler\) is active"
  delete lease/cluster-autoscaler
  eventually ready_replicas_are web 1
  assert_eq "$(controller_log | grep -c 'broken is skipped: annotation .*max-size is "many"')" 1
  eventually says "problem: group MachineDeployment/$NS/broken is skipped" ka status
  run -3 ka status --check
  delete "$(group_path broken)"
  eventually ka status --check
}

@test "a management cluster has its own kubeconfig, and its templates describe new nodes" {
  local templates=/apis/infrastructure.cluster.x-k8s.io/v1beta1/namespaces/$NS/standinmachinetemplates
  create "$templates" '{"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "kind": "StandinMachineTemplate",
    "metadata": {"name": "small"}, "status": {"capacity": {"cpu": "2", "memory": "8Gi"}}}'
  EDIT='.spec.template.spec.infrastructureRef = {apiGroup: "infrastructure.cluster.x-k8s.io",
    kind: "StandinMachineTemplate", name: "small"}' add_group workers 0 - cpu= memory=
  add_workload web 3 1
  eventually prints 3 field pod '[.items[].status.conditions[]? | select(.reason == "Unschedulable")] | length'
  sed "s|$API_SERVER|$FAULT_PROXY|" "$KUBECONFIG" >"$LAB/management"
  local once=(run --once "${HASTY[@]}" --nodes 0:5:workers --cloud-config "$LAB/management")
  : >"$LAB/proxied"

  run -0 ka "${once[@]}" --dry-run
  assert_contains "$output" "would grow group workers from 0 to 2 for 3 pending pods"
  size_is workers 0
  ka "${once[@]}"
  eventually ready_replicas_are web 3
  delete deploy/web
  eventually field_is pod '.items | length' 0
  ka "${once[@]}"
  size_is workers 0
  grep -aq "PATCH .*/workers/scale" "$LAB/proxied"
  not grep -a /api/v1/ "$LAB/proxied"
}
