# What bursts of pods end up costing, with the real scheduler. Each burst has groups of its own, so one run serves all.
# release

load lib/all
load lib/nodes

setup_file() { cluster_up kcm scheduler kubelet capi; }
setup() { use_namespace; }
teardown() { finish_test; }

# add_pool BURST NAME SIZE CORES [ZONE]: a group with 4Gi for each core, which only that burst's pods may use.
add_pool() {
  add_group "$2" "$3" 0:50 "cpu=$4" "memory=$(($4 * 4))Gi" "labels=burst=$1,pool=$2,zone=${5:-a}" "taints=burst=$1:NoSchedule"
}

add_pods() { # BURST NAME REPLICAS CPU [EDIT]
  add_workload "$2" "$3" "$4" ".nodeSelector.burst = \"$1\" | .tolerations = [{key: \"burst\", value: \"$1\"}] | ${5:-.}"
}

avoiding() { # APP
  echo ".affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution =
    [{topologyKey: \"kubernetes.io/hostname\", labelSelector: {matchLabels: {app: \"$1\"}}}]"
}

sizes() { field "$(group_path)" "[.items[] | select(.metadata.name | startswith(\"$1\")).spec.replicas]"; }

# The scheduler scatters small pods over nodes as they arrive, so more may be bought for a while than stay.
all_is_served_cheaply() {
  field_is pod '[.items[] | select((.spec.nodeName | not) and .metadata.labels.app != "agent")] | length' 0
  assert_json "$(sizes agents)" '.[0] * 16 + .[1] * 2 <= 32'
  assert_json "$(sizes mixed)" 'add <= 18'
  # If it fills the first of these nodes with plain pods, the shy ones need up to four more, and those stay.
  controller_logged 'grew group apart from 0 to 6 for 22 '
  assert_eq "$(sizes even)" '[5,5,5]'
}

@test "bursts buy no more than they need, and like groups grow evenly" {
  local zone
  add_pool agents agents-large 0 16
  add_pool agents agents-small 0 2
  add_pool apart apart 0 8
  for zone in a b c; do
    add_pool mixed "mixed-$zone" 1 16 "$zone"
    add_pool even "even-$zone" 1 4 "$zone"
  done
  create daemonset '{"metadata": {"name": "agent"}, "spec": {"selector": {"matchLabels": {"app": "agent"}}, "template": {
    "metadata": {"labels": {"app": "agent"}}, "spec": {"tolerations": [{"key": "burst", "value": "agents"}],
    "containers": [{"name": "app", "image": "agent", "resources": {"requests": {"cpu": "1", "memory": "4Gi"}}}]}}}}'
  add_pods mixed filler 3 16
  eventually ready_replicas_are filler 3

  add_pods agents beside-agents 28 900m '.containers[0].resources.requests.memory = "3686Mi"'
  add_pods mixed large 10 14400m
  add_pods mixed spread 30 1400m '.topologySpreadConstraints = [{maxSkew: 1, topologyKey: "zone",
    whenUnsatisfiable: "DoNotSchedule", labelSelector: {matchLabels: {app: "spread"}}}]'
  add_pods mixed lonely 10 1100m "$(avoiding lonely)"
  add_pods apart plain 16 1950m
  add_pods apart shy 6 500m "$(avoiding shy)"
  add_pods even burst 45 1200m
  eventually prints 136 field pod '[.items[].status.conditions[]? | select(.reason == "Unschedulable")] | length'

  start_controller "${HASTY[@]}" --scan-interval 1s --scale-down-delay-after-add 5s --max-drain-parallelism 5
  WITHIN=120 eventually all_is_served_cheaply
  echo "# agents $(sizes agents), mixed $(sizes mixed), apart $(sizes apart), even $(sizes even)" >&3
}
