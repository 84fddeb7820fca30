# Faults at each call of a removal, with a stand-in for Cluster API v1beta1. The group's oldest node runs a pod that
# cannot move, and is the one that goes if the group ever shrinks without a mark, or twice.
# slow
export CAPI_VERSION=v1beta1
# release

load lib/all
load lib/nodes

export POLL_SECONDS=0.1
REMOVAL_CALL='match=^(?!.*watch=).*(/nodes/|nodeName|/eviction|cluster.x-k8s.io/.*/namespaces/)'
REMOVAL_WRITE='match=^(PATCH|POST) .*(/nodes/|/eviction|cluster.x-k8s.io/)'
MIN_SIZE=cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size

add_pod() { # NAME NODE SAFE-TO-EVICT
  create pod "{\"metadata\": {\"name\": \"$1\", \"annotations\": {\"cluster-autoscaler.kubernetes.io/safe-to-evict\": \"$3\"}},
    \"spec\": {\"nodeName\": \"$2\", \"containers\": [{\"name\": \"app\", \"image\": \"app\"}]}}"
}

setup_file() {
  cluster_up kcm scheduler kubelet faults capi
  add_group workers 1 0:2
  eventually exists node/workers-1
  add_pod precious workers-1 false
}

teardown() { finish_test && none_lost && exists pod/precious; }

start() { start_controller "${HASTY[@]}" --scan-interval 50ms --server "$FAULT_PROXY" "$@"; }
# Under our own name, since replicas that another writer keeps resetting are left alone.
annotate_group() { merge "$(group_path workers)?fieldManager=autoscale" "{\"metadata\": {\"annotations\": {\"$1\": $2}}${3:+, $3}}"; }

# A second node with a pod that can move, $node, which the minimum keeps until `release_node`.
add_second_node() {
  node=workers-$(($(wc -l <"$LAB/removed-machines") + 2))
  annotate_group "$MIN_SIZE" '"2"' '"spec": {"replicas": 2}'
  add_pod "on-$node" "$node" true
  eventually exists "node/$node"
}
release_node() { annotate_group "$MIN_SIZE" '"0"'; }
is_removed() { is_gone "$(capi_path "machines/$node")"; }
is_over() { (($(grep -cE "$node.*machine is being deleted" "$LAB/controller.log"))); }

check_removed_once() {
  eventually is_removed
  size_is workers 1
  none_lost
}

# sweep ACTION MATCH LEAST [AT-THE-FAULT]: for N = 1, 2... until a removal meets no fault, which takes over LEAST calls.
sweep() {
  local nth fired=1
  fired_or_over() { fault_fired || is_over; }
  start
  for ((nth = 1; fired; nth++)); do
    add_second_node
    add_fault "$1" "$2" "nth=$nth"
    release_node
    eventually fired_or_over
    fired=$(faults_fired)
    if ((fired)); then "${4:-true}"; fi
    check_removed_once
    clear_faults
  done
  echo "# $1: a fault at each of $((nth - 2)) calls" >&3
  assert_between $((nth - 2)) "$3" 100
  eventually no_marks_left
}

restart() { kill_controller && clear_faults && start; }

@test "failing each call of a removal in turn never loses a node" { sweep 500 "$REMOVAL_CALL" 18; }
@test "nor does losing the answer to each write" { sweep lose "$REMOVAL_WRITE" 4; }

# A crash after a read leaves what a crash after the write before it leaves. KILL_AT_READS=1 tries those too.
@test "nor does killing the controller after each call that changes something" {
  if [[ -n ${KILL_AT_READS:-} ]]; then sweep hold "$REMOVAL_CALL" 18 restart; else sweep hold "$REMOVAL_WRITE" 4 restart; fi
}

@test "a shrink that the provider has not acted on is neither repeated nor undone" {
  add_second_node
  eventually field_is "$(group_path workers)" '.status.observedGeneration == .metadata.generation' true
  annotate_group standin/frozen '"true"'
  add_fault lose match=PATCH.*/scale nth=1
  release_node
  start
  eventually fault_fired
  consistently size_is workers 1 until passes_go_by 10
  stop_controller
  start
  eventually controller_get /healthz
  consistently size_is workers 1 until passes_go_by 10
  field_is "node/$node" .spec.unschedulable true
  annotate_group standin/frozen null
  check_removed_once
}

@test "a shrink that arrives after the removal was undone is refused" {
  add_second_node
  add_fault stall match=PATCH.*/scale
  release_node
  start
  eventually fault_fired
  local late
  late=$(field "$(group_path workers)" '{metadata: {resourceVersion: .metadata.resourceVersion}, spec: {replicas: 1}}')
  kill_controller
  start --scale-down-enabled=false
  eventually no_marks_left
  says '"Conflict"' merge "$(group_path workers)/scale" "$late"
  size_is workers 2
}
