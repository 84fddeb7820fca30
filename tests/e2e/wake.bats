# Waking on the first connection, through a real kube-proxy.
# shellcheck disable=SC2154 # bats' `run` sets stderr
load lib/all
load lib/wake

setup_file() {
  cluster_up kcm kubelet proxy faults
  install_policy_crd
}

setup() { use_namespace; }

@test "a request to a Deployment at zero is answered, and then the controller leaves the path" {
  add_sleeper web
  add_sleeper down
  add_sleeper up
  local name version
  version=$(field service/web .metadata.resourceVersion)
  start_waker --stable-window 60s
  for name in web down up; do eventually is_routed "$name"; done
  prints 1 wake_metric sleeping web
  eventually says leeping ka status deploy/web

  run -0 fetch "http://$(ip_of web)/"
  assert_eq "$output" "$(pods_of web)"
  eventually has_no_slice web
  field_is service/web .metadata.resourceVersion "$version"
  prints 0 wake_metric sleeping web
  assert_between "$(wake_metric last_cold_start_seconds web)" 0.001 60
  eventually says "cold start" ka status deploy/web

  local stream=$BATS_TEST_TMPDIR/stream
  yes 0123456789abcde | head -c 100000000 >"$stream"
  fetch "http://$(ip_of down)/bytes/100000000" | cmp - "$stream"
  assert_eq "$(fetch -X POST -T "$stream" "http://$(ip_of up)/x")  -" "$(sha256sum <"$stream")"
  prints 1 wake_metric connections_total down
}

# bats test_tags=tsan
@test "1,000 simultaneous first connections are held, count as load, and all succeed" {
  add_sleeper web "$(pod_note ready-after never)" . '.maxReplicas = 2'
  start_waker
  eventually is_routed web
  spawn burst "${CALLERS[@]}" burst "$(ip_of web)" 1000
  eventually prints 1000 wake_metric held_connections web
  prints 1 wake_metric waking web
  eventually replicas_are web 2
  let_pods_start web
  eventually has_ended burst
  assert_eq "$(exit_status_of burst)" 0
  assert_json "$(tail -n 1 "$LAB/burst.log")" 'add == 1000'
  eventually prints 0 wake_metric relayed_connections web
}

@test "each port and family wakes, also where the server speaks first, and only selected ready pods are used" {
  add_sleeper dual . '.spec.ipFamilyPolicy = "RequireDualStack"'
  add_sleeper web . . '.maxReplicas = 3 | .load.activationScale = 3'
  add_deployment stranger
  # In a pod, the controller finds its own addresses.
  create pod '{"metadata": {"name": "self", "annotations": {"standin/ignore": "true"}},
    "spec": {"containers": [{"name": "a", "image": "a"}]}}'
  report_running self "$NODE_IP" fd00::1
  POD_NAMESPACE=$NS POD_NAME=self POD_IP=$NODE_IP ADVERTISE="" start_waker --stable-window 60s
  eventually is_routed dual fd00..1
  merge service/dual "$(field service/dual '{spec: {ports: (.spec.ports + [{name: "more", port: 81}])}}')"
  eventually prints "[3,3]" our_slices dual 'map(.ports | length)'
  run -0 callers chat "$(ip_of dual 1)" 7 /
  assert_eq "$output" "greeting $(pods_of dual)"$'\n'"echo goodbye"

  # A port stays with its Service after the slice has gone, for connections that a slow node still sends there.
  eventually is_routed web
  local door unready
  door=$(door_of web)
  fetch "http://$(ip_of web)/"
  eventually ready_replicas_are web 3
  eventually has_no_slice web
  unready=$(pods_of web | head -n 1)
  merge "pod/$unready" '{"metadata": {"annotations": {"standin/ready-after": "never"}}}'
  eventually ready_replicas_are web 2
  answers() { for _ in 1 2 3 4; do fetch "http://$NODE_IP:$door/"; done | sort | uniq -c | xargs; }
  prints "$(pods_of web | grep -vx "$unready" | sed 's/^/2 /' | xargs)" answers
}

@test "a connection waits on while a ready pod refuses it" {
  add_sleeper web "$(pod_note ignore true)"
  start_waker
  eventually is_routed web
  spawn caller curl -fsS "http://$(ip_of web)/"
  eventually says web- pods_of web
  report_running "$(pods_of web)" 10.244.255.2
  eventually metric_reaches wake_last_cold_start_seconds 0.001
  prints 1 wake_metric held_connections web
  spawn late python3 -m http.server --bind 10.244.255.2 --directory "$BATS_TEST_TMPDIR" 8080
  eventually has_ended caller
  assert_eq "$(exit_status_of caller)" 0
  # The pod is on no node, so Kubernetes' own slice leaves it out, and ours is still the only way to it.
  is_routed web
  stop late
}

@test "across sleeps no request is lost, an open connection keeps its workload awake, and one in the grace period cancels it" {
  local name
  for name in one two chatty; do add_sleeper "$name"; done
  add_sleeper late '.spec.replicas = 1' . '.load.scaleToZeroGracePeriod = "1h"'
  start_waker
  for name in one two chatty; do eventually is_routed "$name"; done
  spawn wander "${CALLERS[@]}" wander 1 2 "$(ip_of one)" "$(ip_of two)"
  spawn chat "${CALLERS[@]}" chat "$(ip_of chatty)" 7 "$BATS_TEST_TMPDIR/cue"
  eventually logged chat greeting

  eventually condition_is scalepolicy/late Active False
  eventually is_routed late
  prints "$(pods_of late)" fetch "http://$NODE_IP:$(door_of late)/"
  eventually condition_is scalepolicy/late Active True
  eventually has_no_slice late

  WITHIN=180 consistently replicas_are chatty 1 until has_ended wander
  assert_json "$(tail -n 1 "$LAB/wander.log")" 'length == 4 and (keys | all(startswith("error") | not))'
  has_no_slice chatty
  touch "$BATS_TEST_TMPDIR/cue"
  eventually logged chat "echo goodbye"
}

@test "connections past a bound are closed, counted and reported, and other Services go on" {
  add_sleeper broken "$(pod_note ready-after never)"
  add_sleeper web
  start_waker --wake-max-connections-per-service 20 --configmap "$NS/settings"
  eventually is_routed broken
  eventually is_routed web
  spawn flood "${CALLERS[@]}" burst "$(ip_of broken)" 50
  eventually prints 30 wake_metric refused_connections_total broken service_limit
  prints 20 wake_metric held_connections broken
  fetch "http://$(ip_of web)/"
  eventually says "raise wake-max-connections-per-service" field event '.items[].message'

  create configmap '{"metadata": {"name": "settings"}, "data": {"wake-hold-timeout": "1s"}}'
  eventually has_ended flood
  assert_json "$(tail -n 1 "$LAB/flood.log")" '.["error: ConnectionResetError"] == 50'
  prints 20 wake_metric refused_connections_total broken timeout
}

# bats test_tags=tsan
@test "clients that have left are not load, and give way to live ones" {
  add_sleeper web "$(pod_note ready-after never)" . '.maxReplicas = 50 | .load.target = 4'
  start_waker --wake-max-connections-per-service 40
  eventually is_routed web
  callers leave "$(ip_of web)" 40
  eventually prints 40 wake_metric abandoned_connections web
  prints 0 wake_metric held_connections web
  spawn live "${CALLERS[@]}" burst "$(ip_of web)" 2
  spawn hushed "${CALLERS[@]}" hush "$(ip_of web)"
  eventually prints 3 wake_metric refused_connections_total web abandoned
  eventually prints 2 wake_metric held_connections web
  eventually replicas_are web 1
  local ticks
  ticks=$(controller_metric load_ticks_total)
  consistently replicas_are web 1 until metric_reaches load_ticks_total $((ticks + 2))

  # One that only closed its sending side looks the same, and still gets its answer.
  let_pods_start web
  for name in live hushed; do
    eventually has_ended "$name"
    assert_eq "$(exit_status_of "$name")" 0
  done
  eventually prints 0 wake_metric abandoned_connections web
}

@test "one pod stays behind a NetworkPolicy until the policy accepts the bypass, and behind a load balancer of pods" {
  add_sleeper web '.spec.template.metadata.labels.tier = "private"'
  add_sleeper public
  start_waker
  for name in web public; do eventually is_routed "$name"; done
  local door
  door=$(door_of web)
  kubectl create -f - <<<'{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "wall"},
    "spec": {"podSelector": {"matchLabels": {"tier": "private"}}}}'
  eventually is_let_go web
  eventually says "NetworkPolicy wall isolates the pods" ka status deploy/web
  replicas_are public 0
  kubectl create ingress door --class alb --rule '/=public:80'
  eventually is_let_go public
  eventually says "the load balancer of Ingress door targets the pods" ka status deploy/public

  # The port outlives the slice, but no longer leads to the pod.
  eventually ready_replicas_are web 1
  not fetch "http://$NODE_IP:$door/"
  eventually prints 1 wake_metric refused_connections_total web network_policy
  says "NetworkPolicy wall isolates the pods" ka scale deploy/web --wake-service web
  eventually limit_is web NoWakeRoute

  run -0 ka scale deploy/web --wake-bypasses-network-policy
  assert_lacks "$output" "one pod stays"
  eventually replicas_are web 0
  fetch "http://$(ip_of web)/"
  replicas_are public 1
}

@test "one pod stays behind a cluster-wide policy of the network plugin" {
  jq -n '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition",
    metadata: {name: "ciliumclusterwidenetworkpolicies.cilium.io"}, spec: {group: "cilium.io", scope: "Cluster",
    names: {kind: "CiliumClusterwideNetworkPolicy", plural: "ciliumclusterwidenetworkpolicies"},
    versions: [{name: "v2", served: true, storage: true,
      schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' >"$LAB/cilium.json"
  apply_crds "$LAB/cilium.json"
  add_sleeper web
  start_waker
  eventually is_routed web
  create /apis/cilium.io/v2/ciliumclusterwidenetworkpolicies "$(jq -n '{apiVersion: "cilium.io/v2",
    kind: "CiliumClusterwideNetworkPolicy", metadata: {name: "wall"},
    spec: {endpointSelector: {matchLabels: {"k8s:io.kubernetes.pod.namespace": env.NS}}, ingress: [{}]}}')"
  eventually is_let_go web
  eventually says "CiliumClusterwideNetworkPolicy wall may isolate the pods" ka status deploy/web
  says "wall may isolate the pods" ka scale deploy/web --wake-service web
}

@test "a flood leaves descriptors for the controller and for another Service" {
  add_sleeper broken "$(pod_note ready-after never)"
  add_sleeper web
  printf '#!/bin/sh\nexec prlimit --nofile=256 %q "$@"\n' "$BINARY" >"$BATS_TEST_TMPDIR/limited"
  chmod +x "$BATS_TEST_TMPDIR/limited"
  BINARY=$BATS_TEST_TMPDIR/limited start_waker --shutdown-grace-period 0s
  eventually is_routed broken
  eventually is_routed web
  spawn flood "${CALLERS[@]}" burst "$(ip_of broken)" 400
  eventually prints 400 wake_metric connections_total broken
  assert_between "$(wake_metric held_connections broken)" 32 64
  fetch "http://$(ip_of web)/"
  stop flood
}

@test "a Service that cannot wake its workload is refused with the reason" {
  add_deployment web 0 '.spec.template.metadata.labels.tier = "front"'
  set_pod_metrics web "busy 0"
  add_service headless '.spec.clusterIP = "None"'
  add_service outside '.spec = {type: "ExternalName", externalName: "a.example"}'
  add_service udp '.spec.ports[0].protocol = "UDP"'
  add_service other
  add_service front '.spec.selector = {tier: "front"}'
  local case flags=(--min 0 --max 1 --target 10 --scrape http --metric busy)
  for case in "headless:is headless" "outside:is an ExternalName" "udp:has no TCP port" "absent:does not exist" \
    "other:does not select the pods of Deployment web"; do
    run ! --separate-stderr ka scale deploy/web "${flags[@]}" --wake-service "${case%%:*}"
    assert_contains "$stderr" "Service ${case/:/ }"
  done
  is_gone scalepolicy/web
  ka scale deploy/web "${flags[@]}" --wake-service front

  start_waker
  eventually condition_is scalepolicy/web Wakeable True
  merge service/front '{"spec": {"selector": {"tier": "back"}}}'
  eventually says "Service front does not select" ka status deploy/web
  eventually replicas_are web 1
  eventually has_no_slice front
  eventually has_event NoWakeRoute
}

@test "without a route there is always a pod" {
  add_sleeper web
  ADVERTISE="" start_waker
  eventually says "or give it --advertise-address" ka status deploy/web
  eventually replicas_are web 1
  stop_controller

  add_fault 403 "match=^GET .*networkpolicies"
  start_waker --server "$FAULT_PROXY"
  eventually says "may not list NetworkPolicies" ka status deploy/web
  has_no_slice web
  stop_controller
  clear_faults

  add_fault 403 "match=^PATCH .*endpointslices"
  start_waker --server "$FAULT_PROXY"
  eventually says "cannot lead Service web to the controller" ka status deploy/web
  consistently replicas_are web 1 until fault_fired 5
  clear_faults
  eventually replicas_are web 0
  prints 1 our_slices web length
}

# bats test_tags=tsan
@test "a new leader republishes, while the old one finishes its relays" {
  add_sleeper web
  add_sleeper chatty
  local election=(--leader-elect --leader-elect-retry-period 200ms)
  start_waker "${election[@]}"
  eventually is_routed web
  eventually is_routed chatty
  spawn chat "${CALLERS[@]}" chat "$(ip_of chatty)" 7 "$BATS_TEST_TMPDIR/cue"
  eventually logged chat greeting
  local old_door
  old_door=$(door_of web)
  CONTROLLER=second ADVERTISE=10.244.0.2 start_waker "${election[@]}"

  signal controller TERM
  eventually is_routed web 10.244.0.2
  is_running controller
  # A node that is behind still sends a connection to the old leader.
  assert_eq "$(fetch "http://$NODE_IP:$old_door/")" "$(pods_of web)"
  touch "$BATS_TEST_TMPDIR/cue"
  eventually logged chat "echo goodbye"
  eventually has_ended controller
}

@test "after a crash each Service keeps its port, a damaged slice is repaired, and an orphan is brought up" {
  local name door
  for name in web orphan; do add_sleeper "$name"; done
  local few_ports=(--wake-first-port 21000 --wake-port-count 5)
  start_waker "${few_ports[@]}"
  for name in web orphan; do eventually is_routed "$name"; done
  door=$(door_of web)
  kill_controller
  delete scalepolicy/orphan
  add_sleeper new

  start_waker "${few_ports[@]}"
  eventually replicas_are orphan 1
  eventually has_no_slice orphan
  eventually says "no port from 21000 to 21004 is free" field event '.items[].message'
  has_no_slice new
  prints "$door" door_of web
  name=$(our_slices web '.[0].metadata.name')
  merge "endpointslice/$name" '{"endpoints": []}'
  eventually field_is "endpointslice/$name" '.endpoints[0].addresses[0]' "$NODE_IP"
  delete "endpointslice/$name"
  eventually is_routed web
  replicas_are web 0
}

# bats test_tags=tsan
@test "deleting, pausing or turning off leaves no slice, and nothing asleep" {
  local name names=(deleted paused unserved disabled)
  for name in "${names[@]}"; do add_sleeper "$name"; done
  controller_kubeconfig "$NS/settings" horizontal >/dev/null
  start_waker --configmap "$NS/settings"
  for name in "${names[@]}"; do eventually is_routed "$name"; done

  delete scalepolicy/deleted
  merge scalepolicy/paused '{"spec": {"paused": true}}'
  delete service/unserved
  for name in deleted paused unserved; do eventually is_let_go "$name"; done
  replicas_are disabled 0
  create configmap '{"metadata": {"name": "settings"}, "data": {"engines": "vertical"}}'
  eventually is_let_go disabled
  field_is scalepolicy '[.items[].metadata.finalizers[]?]' '[]'
}

@test "commands let go of sleeping workloads while no controller runs" {
  local name names=(off paused removed)
  names+=(woken counted switched orphan stopped)
  for name in "${names[@]}"; do add_sleeper "$name"; done
  start_waker
  for name in "${names[@]}"; do eventually is_routed "$name"; done
  stop_controller

  ka scale deploy/off --off
  ka scale deploy/paused --pause
  is_let_go off
  is_let_go paused
  run -0 ka status deploy/woken
  assert_matches "$output" 'Sleeping +0 now.*Service woken refuses connections'
  ka scale deploy/woken --wake --dry-run=server
  ka scale deploy/woken --target 20
  not has_no_slice woken
  ka scale deploy/woken --wake
  set_replicas_as kubectl counted 3
  run -0 ka status deploy/counted
  assert_matches "$output" 'Unattended +3 now.*connections that Service counted still sends to it fails'
  ka scale deploy/counted --replicas 1
  ka scale deploy/switched --min 1 --max 3 --cpu 70%
  delete scalepolicy/orphan
  says 'its policy was deleted already' ka scale deploy/orphan --off
  for name in woken counted switched orphan; do is_let_go "$name"; done
  ka scale deploy/stopped --min 0 --max 0 --cpu 70%
  has_no_slice stopped
  replicas_are stopped 0
  is_routed removed
  ka install --remove --configmap "$NS/unused"
  is_let_go removed
  ka run --once -n "$NS" --advertise-address "$NODE_IP"
  is_let_go removed
}
