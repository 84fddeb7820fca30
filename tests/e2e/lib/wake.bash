# Workloads that sleep behind a Service, for wake.bats, its benchmark and its demo.
source "$ROOT/tests/e2e/lib/horizontal.bash"

CALLERS=(python3 -u "$STANDINS/callers.py")
callers() { timeout "${WITHIN:-120}" "${CALLERS[@]}" "$@"; }

# start_waker [FLAG...]: a controller for $NS alone, with the shortest windows.
start_waker() {
  start_controller -n "$NS" --engines horizontal --advertise-address "${ADVERTISE-$NODE_IP,fd00::1}" --stable-window 6s \
    --scale-to-zero-grace-period 1s "$@"
}

# pod_note NAME VALUE: an edit for add_deployment that steers the kubelet stand-in.
pod_note() { echo ".spec.template.metadata.annotations[\"standin/$1\"] = \"$2\""; }

# add_sleeper NAME [DEPLOYMENT-EDIT [SERVICE-EDIT [SPEC-EDIT]]]: at zero replicas, with the ports 80 (HTTP) and 7 (echo).
# Its pods serve for a moment after they are deleted, as any pod must until kube-proxy has caught up.
add_sleeper() {
  add_deployment "$1" 0 "$(pod_note stop-after 3) |
    .spec.template.spec.containers[0].ports += [{name: \"echo\", containerPort: 7007}] | ${2:-.}"
  add_service "$1" ".spec.ports += [{name: \"echo\", port: 7, targetPort: 7007}] | ${3:-.}"
  set_pod_metrics "$1" "busy 0"
  add_policy "$1" '({minReplicas: 0, maxReplicas: 1, wakeService: $name,
    load: {target: 10, scrape: {port: "http", metric: "busy"}}} | '"${4:-.})"
}

ip_of() { field "service/$1" ".spec.clusterIPs[${2:-0}]"; } # SERVICE [INDEX]

# our_slices SERVICE FILTER: a jq filter of the array of the controller's EndpointSlices.
our_slices() {
  field "$(path_of endpointslice)?labelSelector=kubernetes.io/service-name%3D$1" \
    "[.items[] | select(.metadata.labels[\"endpointslice.kubernetes.io/managed-by\"] == \"kubectl-autoscale.dev\")] | $2"
}
has_no_slice() { prints 0 our_slices "$1" length; }
door_of() { our_slices "$1" '.[0].ports[] | select(.name == "http") | .port'; }

# is_routed SERVICE [ADDRESS]: kube-proxy sends it to the controller. Connecting to find out would wake it.
is_routed() {
  local port
  port=$(door_of "$1") && [[ -n $port ]] &&
    nft list ruleset | grep -qE "endpoint-.*$NS/$1/tcp/http__${2:-$NODE_IP}/$port"
}

wake_metric() { controller_metric "wake_$1.namespace=\"$NS\",policy=\"$2\"${3:+,reason=\"$3\"}"; } # NAME POLICY [REASON]
fetch() { curl -fsS --globoff --max-time 60 "$@"; }

# let_pods_start NAME: lifts `pod_note ready-after never` from the Deployment's pods, once it has one.
let_pods_start() {
  local pod
  eventually says "$1-" pods_of "$1"
  for pod in $(pods_of "$1"); do merge "pod/$pod" '{"metadata": {"annotations": {"standin/ready-after": "0"}}}'; done
}

is_let_go() { replicas_are "$1" 1 && has_no_slice "$1"; } # NAME

# report_running POD IP...: for a pod that the kubelet stand-in ignores.
report_running() {
  merge "pod/$1/status" "$(jq -n '{status: {phase: "Running", conditions: [{type: "Ready", status: "True"}],
    podIP: $ARGS.positional[0], podIPs: [{ip: $ARGS.positional[]}]}}' --args "${@:2}")"
}
