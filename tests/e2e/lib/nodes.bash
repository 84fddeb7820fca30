# Cluster API's stand-in (tests/standins/capi.py), and node groups in the namespace $NS.

export CAPI_VERSION=${CAPI_VERSION:-v1beta2}

# Settings under which an unneeded node goes at once.
# shellcheck disable=SC2034 # for the files that load this one
HASTY=(--engines nodes --scan-interval 100ms --scale-down-unneeded-time 0s --scale-down-delay-after-add 0s
  --scale-down-delay-after-failure 0s --node-delete-delay-after-taint 0s)

capi_up() {
  jq -n --arg version "$CAPI_VERSION" -f "$STANDINS/capi_crds.jq" >"$LAB/capi-crds.json"
  apply_crds "$LAB/capi-crds.json"
  standin_up capi capi --version "$CAPI_VERSION"
}

capi_path() { echo "/apis/cluster.x-k8s.io/$CAPI_VERSION/namespaces/$NS/$1"; } # PLURAL[/NAME]
group_path() { local kind=${KIND:-MachineDeployment} && capi_path "${kind,,}s${1:+/$1}"; }

# [KIND=MachineSet] add_group NAME SIZE MIN:MAX [KEY=VALUE...]: nodes of 4 CPUs and 16Gi, labelled pool=NAME. MIN:MAX may
# be "-". A KEY without a slash is a capacity annotation, and an empty VALUE removes one. $EDIT changes the object.
add_group() {
  create "$(group_path)" "$(jq -n --arg version "$CAPI_VERSION" --arg kind "${KIND:-MachineDeployment}" --arg name "$1" \
    --argjson size "$2" --arg bounds "$3" '"cluster.x-k8s.io/cluster-api-autoscaler-node-group-" as $prefix
    | {apiVersion: "cluster.x-k8s.io/\($version)", kind: $kind, spec: {clusterName: "test", replicas: $size},
       metadata: {name: $name, annotations: (
        [$bounds | select(. != "-") | split(":") | "\($prefix)min-size=\(.[0])", "\($prefix)max-size=\(.[1])"]
        + ["cpu=4", "memory=16Gi", "labels=pool=\($name)"] + $ARGS.positional
        | map(capture("(?<key>[^=]*)=(?<value>.*)")
          | .key |= if contains("/") then . else "capacity.cluster-autoscaler.kubernetes.io/" + . end)
        | from_entries | with_entries(select(.value != "")))}} | '"${EDIT:-.}" --args "${@:4}")"
}

size_is() { field_is "$(group_path "$1")" .spec.replicas "$2"; } # GROUP SIZE
nodes_of() { field "/api/v1/nodes?labelSelector=pool%3D$1" '.items[].metadata.name'; }
node_count_is() { field_is "/api/v1/nodes?labelSelector=pool%3D$1" '.items | length' "$2"; } # GROUP COUNT

# add_workload NAME REPLICAS CPU [EDIT]: a Deployment, where EDIT changes the pod's spec.
add_workload() {
  add_deployment "$1" "$2" ".spec.template.spec |= (.containers[0].resources.requests.cpu = \"$3\" | ${4:-.})"
}

add_budget() { # DEPLOYMENT MAX-UNAVAILABLE
  create pdb "{\"metadata\": {\"name\": \"$1\"},
    \"spec\": {\"maxUnavailable\": $2, \"selector\": {\"matchLabels\": {\"app\": \"$1\"}}}}"
}

# none_lost: every machine that has gone was tainted and empty.
none_lost() { not grep LOST "$LAB/removed-machines"; }

no_marks_left() {
  field_is node '[.items[] | select(.spec.unschedulable or any(.spec.taints[]?; .key | startswith("ToBeDeleted"))
    or (.metadata.annotations // {} | keys | any(startswith("kubectl-autoscale")))) | .metadata.name]' '[]'
  field_is "$(capi_path machines)" '[.items[].metadata | select(.annotations["cluster.x-k8s.io/delete-machine"]).name]' '[]'
}

# passes_go_by COUNT: a condition for `consistently`. The first call of a wait starts the count.
passes_go_by() {
  local passes mark=$LAB/passes.${waiting_since:?}
  passes=$(controller_metric 'seconds_count.*engine="nodes".*step="act"')
  [[ -f $mark ]] || echo "$passes" >"$mark"
  ((passes >= $(<"$mark") + $1))
}

# clear_cluster: removes the workloads and groups of $NS, and all nodes.
clear_cluster() {
  local type
  for type in clusters machinedeployments machinesets machinepools machines; do delete "$(capi_path "$type")"; done
  for type in deploy replicaset daemonset pdb; do delete "$type"; done
  api DELETE "$(path_of pod)?gracePeriodSeconds=0" >/dev/null
  eventually field_is "$(capi_path machines)" '.items | length' 0
  delete node
  : >"$LAB/removed-machines"
}
