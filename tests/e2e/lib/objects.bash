# Objects that many tests need. EDIT is a jq filter that changes the object before it is created.

# use_namespace [NAME]: creates one, by default for this test alone, and makes it $NS and the kubeconfig's default.
use_namespace() {
  export NS=${1:-test-$BATS_TEST_NUMBER}
  exists "namespace/$NS" 2>/dev/null || create namespace "{\"metadata\": {\"name\": \"$NS\"}}"
  export KUBECONFIG=$LAB/$NS.kubeconfig
  write_kubeconfig "$KUBECONFIG" "$(<"$LAB/token")" "$NS"
}

# add_deployment NAME [REPLICAS [EDIT]]: pods labelled app=NAME; a container "app" with 100m, 128Mi and port 8080.
add_deployment() {
  create deploy "$(jq -n --arg name "$1" --argjson replicas "${2:-1}" '{app: $name} as $labels | {
    metadata: {name: $name, labels: $labels},
    spec: {replicas: $replicas, selector: {matchLabels: $labels}, template: {
      metadata: {labels: $labels},
      spec: {containers: [{name: "app", image: "images.example/\($name):1",
        ports: [{name: "http", containerPort: 8080}], resources: {requests: {cpu: "100m", memory: "128Mi"}}}]}}}}
    | '"${3:-.}")"
}

# add_service NAME [EDIT]: port 80, to the port "http" of the pods labelled app=NAME.
add_service() {
  create service "$(jq -n --arg name "$1" '{metadata: {name: $name},
    spec: {selector: {app: $name}, ports: [{name: "http", port: 80, targetPort: "http"}]}} | '"${2:-.}")"
}

# add_vpa NAME [EDIT]: for the Deployment of that name, in the mode Off.
add_vpa() {
  create vpa "$(jq -n --arg name "$1" '{apiVersion: "autoscaling.k8s.io/v1", kind: "VerticalPodAutoscaler",
    metadata: {name: $name},
    spec: {targetRef: {apiVersion: "apps/v1", kind: "Deployment", name: $name}, updatePolicy: {updateMode: "Off"}}}
    | '"${2:-.}")"
}

# add_node NAME [CPU [MEMORY [EDIT]]]: a Ready node.
add_node() {
  create node "$(jq -n --arg name "$1" --arg cpu "${2:-64}" --arg memory "${3:-256Gi}" --arg ip "$NODE_IP" '
    {cpu: $cpu, memory: $memory, pods: "1000"} as $size | {
      metadata: {name: $name, labels: {"kubernetes.io/hostname": $name, "kubernetes.io/os": "linux"}},
      status: {capacity: $size, allocatable: $size, conditions: [{type: "Ready", status: "True"}],
        addresses: [{type: "InternalIP", address: $ip}, {type: "InternalIP", address: "fd00::1"}]}} | '"${4:-.}")"
}

pods_of() { field "/api/v1/namespaces/$NS/pods?labelSelector=app%3D$1" '.items[].metadata | select(.deletionTimestamp | not).name'; }
replicas_are() { field_is "deploy/$1" .spec.replicas "$2"; }                     # DEPLOYMENT COUNT
ready_replicas_are() { field_is "deploy/$1" '.status.readyReplicas // 0' "$2"; } # DEPLOYMENT COUNT

# oom_kill POD [CONTAINER]: reports that the container was OOM-killed just now, and restarted.
oom_kill() {
  merge "pod/$1/status" "$(field "pod/$1" '{status: {containerStatuses: [.status.containerStatuses[]
    | if .name == "'"${2:-app}"'" then .restartCount += 1 | .lastState.terminated =
      {reason: "OOMKilled", exitCode: 137, startedAt: .state.running.startedAt, finishedAt: (now | todate)} else . end]}}')"
}

# apply_crds FILE: applies definitions, and waits until discovery lists them.
apply_crds() {
  local names name
  names=$(kubectl apply --server-side --force-conflicts -f "$1" -o name)
  for name in $names; do
    eventually condition_is "crd/${name#*/}" Established True
    eventually is_discovered "${name#*/}"
    # Discovery may still show an earlier definition of the same name.
    eventually exists "$(field "crd/${name#*/}" '.spec | "/apis/\(.group)/\(first(.versions[] | select(.served)).name)/\(.names.plural)"')"
  done
}

is_discovered() { # PLURAL.GROUP
  curl -fsS --cacert "$LAB/ca.crt" -H "Authorization: Bearer $(<"$LAB/harness.token")" "$API_SERVER/apis" \
    -H 'Accept: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList' |
    jq -e --arg name "$1" 'any(.items[] | "\(.versions[].resources[]?.resource).\(.metadata.name)"; . == $name)'
}

# The VPA project's own definitions are not ours to ship. Tests use them as well where a copy is at hand.
export UPSTREAM_VPA_CRDS=${UPSTREAM_VPA_CRDS:-$ROOT/../shared/reference/vpa-v1-crd.yaml}

install_vpa_crds() { # [upstream]
  if [[ ${1:-} == upstream ]]; then apply_crds "$UPSTREAM_VPA_CRDS"; else apply_crds "$ROOT/pkg/vertical/recommender/crds.json"; fi
}
