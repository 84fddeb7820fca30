# Policies that own an HPA or hold a fixed count, bounds that change with the time, and taking over from KEDA.
load lib/all
load lib/wake
load lib/keda

setup_file() {
  cluster_up kubelet metrics
  install_policy_crd
  # The garbage collector looks for new kinds only every 30 s.
  kcm_up
  # From here on, controllers have the permissions of this engine alone.
  controller_kubeconfig kubectl-autoscale/kubectl-autoscale horizontal >/dev/null
}
setup() { use_namespace; }

start_engine() { start_controller --engines horizontal -n "$NS" "$@"; }

@test "Kubernetes' own controller scales a Deployment through our HPA, with no controller of ours" {
  set_usage web total-cpu=320m
  add_deployment web 0
  ka scale deploy/web --min 2 --max 8 --cpu 70%
  condition_is scalepolicy/web Running Unknown HorizontalPodAutoscalerCreated
  eventually replicas_are web 5
  ka scale deploy/web --max 3
  condition_is scalepolicy/web Running Unknown HorizontalPodAutoscalerUpdated
  eventually replicas_are web 3
  ka scale deploy/web --off
  is_gone hpa/web
}

@test "the engine creates the HPA, repairs drift, removes duplicates and deletes it" {
  add_deployment web 2
  start_engine
  add_policy web '{minReplicas: 2, maxReplicas: 5, behavior: {scaleDown: {selectPolicy: "Disabled"}}}'
  eventually has_event HorizontalPodAutoscalerCreated
  eventually condition_is scalepolicy/web Running True DeploymentReady
  field_is hpa/web '[.spec.metrics[0].resource.target.averageUtilization, .spec.behavior.scaleDown.selectPolicy]' '[50,"Disabled"]'
  not has_event HorizontalPodAutoscalerUpdated

  merge hpa/web '{"metadata": {"labels": {"team": "a"}}, "spec": {"maxReplicas": 9, "scaleTargetRef": {"kind": "StatefulSet"}}}'
  eventually field_is hpa/web '[.spec.maxReplicas, .spec.scaleTargetRef.kind, .metadata.labels.team]' '[5,"Deployment","a"]'
  eventually has_event HorizontalPodAutoscalerUpdated
  merge scalepolicy/web '{"spec": {"behavior": null, "memory": "1Gi"}}'
  eventually field_is hpa/web '[.spec.behavior, .spec.metrics[].resource.target.averageValue]' '[null,"1Gi"]'

  local uid
  uid=$(field hpa/web .metadata.uid)
  add_hpa web-copy web ".metadata.ownerReferences = $(field hpa/web .metadata.ownerReferences)"
  eventually is_gone hpa/web-copy
  field_is hpa/web .metadata.uid "$uid"
  delete hpa/web
  eventually exists hpa/web
  assert_lacks "$(writes | grep "/$NS/")" /scale?

  merge scalepolicy/web '{"spec": {"minReplicas": 4, "maxReplicas": 4}}'
  eventually is_gone hpa/web
  eventually replicas_are web 4
  eventually has_event HorizontalPodAutoscalerDeleted
}

@test "somebody else's HPA is left untouched until it is adopted, and can be handed back" {
  add_deployment web 1
  add_hpa theirs web '.spec.metrics = [{type: "Resource", resource: {name: "memory", target: {type: "Utilization", averageUtilization: 90}}}]'
  local uid
  uid=$(field hpa/theirs .metadata.uid)
  says 'HPA theirs scales deployment/web and will undo this' ka scale deploy/web --replicas 2
  run -1 ka scale deploy/web --max 5
  assert_contains "$output" --adopt
  start_engine
  add_policy web '{maxReplicas: 5}'
  eventually condition_is scalepolicy/web Ready False HorizontalPodAutoscalerConflict
  field_is hpa '[.items[] | .metadata.name, .spec.maxReplicas]' '["theirs",7]'
  delete scalepolicy/web

  ka scale deploy/web --adopt --min 2
  field_is scalepolicy/theirs '.spec | del(.targetRef)' '{"maxReplicas":7,"memory":"90%","minReplicas":2}'
  eventually condition_is scalepolicy/theirs Ready True
  field_is hpa/theirs '[.metadata.uid, .spec.minReplicas, .metadata.ownerReferences[].kind]' "[\"$uid\",2,\"ScalePolicy\"]"
  kubectl delete scalepolicy theirs --cascade=orphan
  field_is hpa/theirs '[.metadata.uid, .metadata.ownerReferences]' "[\"$uid\",null]"

  merge hpa/theirs '{"spec": {"metrics": [{"type": "Pods", "pods": {"metric": {"name": "m"}, "target": {"type": "AverageValue", "averageValue": "1"}}}]}}'
  run -1 ka scale deploy/web --adopt
  assert_contains "$output" 'cannot express'
}

@test "a policy that is made again waits for the earlier one's HPA to go" {
  add_deployment web 1
  start_engine
  add_policy web '{maxReplicas: 5}'
  eventually merge hpa/web '{"metadata": {"finalizers": ["example.com/hold"]}}'
  delete scalepolicy/web
  add_policy web '{maxReplicas: 6}'
  eventually says 'an earlier ScalePolicy of this name' field scalepolicy/web .status.conditions
  merge hpa/web '{"metadata": {"finalizers": null}}'
  eventually field_is hpa/web .spec.maxReplicas 6
}

@test "what cannot work is shown as a condition, and works once the cause is gone" {
  add_deployment web 1
  add_deployment bare 1 'del(.spec.template.spec.containers[0].resources)'
  eventually field_is replicaset '.items | length' 2
  add_policy web '{minReplicas: 2, maxReplicas: 2}'
  add_policy web-second '{minReplicas: 3, maxReplicas: 3, targetRef: {kind: "Deployment", name: "web"}}'
  add_policy bare '{maxReplicas: 3}'
  add_policy late '{minReplicas: 2, maxReplicas: 2}'
  add_policy owned "{minReplicas: 6, maxReplicas: 6, targetRef: {kind: \"ReplicaSet\", name: $(field replicaset '.items[0].metadata.name | tojson')}}"
  add_policy secret '{maxReplicas: 3, targetRef: {apiVersion: "v1", kind: "Secret", name: "x"}}'
  add_policy window '{load: {target: 1, query: "q", stableWindow: "1s"}}'
  start_engine
  eventually condition_is scalepolicy/web-second Ready False PolicyConflict
  eventually condition_is scalepolicy/bare Ready False MissingRequest
  eventually condition_is scalepolicy/late Ready False TargetNotFound
  eventually condition_is scalepolicy/owned Ready False TargetControlled
  eventually condition_is scalepolicy/secret Ready False TargetNotScalable
  eventually condition_is scalepolicy/window Ready False InvalidSpec
  eventually replicas_are web 2
  assert_lacks "$(writes | grep "/$NS/")" /replicasets/
  run -3 ka status --check
  assert_contains "$output" 'the older ScalePolicy web has the same target'

  add_deployment late 0
  eventually replicas_are late 2
  delete scalepolicy/web
  eventually replicas_are web 3
}

@test "another manager's resets are undone three times, and then it is named" {
  add_deployment web 1
  add_policy web '{minReplicas: 3, maxReplicas: 3}'
  start_engine
  for _ in 1 2 3; do
    eventually condition_is scalepolicy/web Running True
    eventually replicas_are web 3
    set_replicas_as argocd-controller web 1
  done
  eventually replicas_are web 3
  set_replicas_as argocd-controller web 1
  eventually condition_is scalepolicy/web Ready False ReplicasConflict
  replicas_are web 1
  prints 4 grep -c 'scaled Deployment web from 1 to 3' "$LAB/controller.log"
  says 'argocd-controller keeps resetting the replicas' ka status deploy/web
  kubectl scale deploy/web --replicas 4
  eventually says 'kubectl keeps resetting the replicas' ka status deploy/web
  kubectl scale deploy/web --replicas 0
  eventually says "as \`kubectl scale --replicas 0\` does" ka status deploy/web
  says 'the controller has no --prometheus-address' ka scale deploy/web --target 1 --query q --dry-run=client
  ka scale deploy/web --min 2 --max 2
  eventually condition_is scalepolicy/web Ready True
  replicas_are web 2
}

@test "a manager that resets the replicas under an HPA is named, and the HPA's own writes are not" {
  set_usage web total-cpu=320m
  add_deployment web 1
  start_engine
  ka scale deploy/web --min 2 --max 8 --cpu 70% --behavior '{scaleUp: {policies: [{type: Pods, value: 8, periodSeconds: 1}]}}'
  eventually field_is scalepolicy/web .status.replicas 5
  not has_event ReplicasReset
  # The HPA may undo a reset before the controller has seen who made it.
  reset_is_named() {
    ! field_is scalepolicy/web .status.replicas 5 || set_replicas_as tree-syncer web 3
    condition_is scalepolicy/web Ready False ReplicasConflict
  }
  eventually reset_is_named
  says 'tree-syncer keeps resetting the replicas that the HPA sets' ka status deploy/web
  eventually replicas_are web 5
}

counts_are() { field_is deploy '[.items[].spec.replicas] | join(" ")' "$*"; } # in order of name

# bats test_tags=tsan
@test "schedules and overrides bound each kind of policy, through a restart and a sync" {
  local name window
  # It is open now, and for the next hour or more, in a zone that is not the machine's.
  window="$(TZ=Asia/Kathmandu date -d '-1 hour' +%H:00)-$(TZ=Asia/Kathmandu date -d '+2 hours' +%H:00) Asia/Kathmandu"
  for name in fixed hpa load; do add_deployment "$name" 2; done
  add_policy fixed "{minReplicas: 2, maxReplicas: 2, schedules: [\"$window min=3\"]}"
  add_policy hpa "{minReplicas: 2, maxReplicas: 9, schedules: [\"$window min=3 max=3\"]}"
  add_policy load "{maxReplicas: 9, load: {target: 1, query: \"q\"}, schedules: [\"$window min=3 max=3\"]}"
  local settings=(--configmap "$NS/settings")
  create configmap '{"metadata": {"name": "settings"}, "data": {"engines": "horizontal"}}'
  start_controller -n "$NS" "${settings[@]}" --prometheus-address http://127.0.0.1:1
  eventually counts_are 3 3 3
  eventually field_is scalepolicy '[.items[].status.mode]' '["Fixed","Resources","Load"]'
  eventually says 'horizontal: last pass' ka status "${settings[@]}"
  run -0 ka status deploy/hpa "${settings[@]}"
  assert_matches "$output" 'min=3 max=3 \(in force\).*Now +3 replicas.*Next +2 to 9 replicas from .*:00 Asia/Kathmandu, in [12]h'

  ka scale deploy --all --max 0 --for 1h "${settings[@]}"
  eventually counts_are 0 0 0
  eventually says Sleeping ka status deploy/hpa --check "${settings[@]}"
  # Flux would remove what a manager named kubectl... had written.
  field_is scalepolicy '[.items[].metadata.managedFields[] | select(.fieldsV1["f:metadata"]).manager | startswith("kubectl")] | any' false
  field scalepolicy '.items[] | {apiVersion: "kubectl-autoscale.dev/v1alpha1", kind: "ScalePolicy",
    metadata: {name: .metadata.name}, spec: (.spec | .minReplicas = 2)}' |
    kubectl apply --server-side --force-conflicts --field-manager syncer -f -
  kill_controller
  start_controller -n "$NS" "${settings[@]}" --prometheus-address http://127.0.0.1:1
  eventually field_is scalepolicy/load '[.status.observedGeneration, .status.replicas]' '[2,0]'
  counts_are 0 0 0

  # Nothing but the controller's own timer ends these.
  ka scale deploy --all --max 0 --for 2s "${settings[@]}"
  eventually counts_are 3 3 3
  ka scale deploy --all --min 5 --for 3s "${settings[@]}"
  eventually says 'from 3 to 5' field event '.items[] | select(.involvedObject.name == "load").message'
  eventually counts_are 3 3 3
  field_is hpa/hpa '[.spec.minReplicas, .spec.maxReplicas]' '[3,3]'

  ka scale deploy/fixed deploy/load --schedule "$window max=0" "${settings[@]}"
  eventually condition_is scalepolicy/fixed Active False Asleep
  delete scalepolicy/fixed
  eventually counts_are 1 3 0

  # An engine that is turned off leaves nothing asleep, and no HPA at the bounds of a window.
  ka reconfigure engines=vertical "${settings[@]}"
  eventually replicas_are load 1
  eventually field_is hpa/hpa '[.spec.minReplicas, .spec.maxReplicas]' '[2,9]'
}

@test "a workload of any kind that a schedule has put to sleep still answers through its wake service" {
  local name sleep='.minReplicas = 2 | .maxReplicas = 4 | .schedules = ["daily UTC max=0"]'
  # Busy pods would let the HPA add to the counts below.
  set_usage hpa cpu=1m
  add_sleeper fixed . . "$sleep | del(.load) | .maxReplicas = 2"
  add_sleeper hpa . . "$sleep | del(.load)"
  add_sleeper load . . "$sleep"
  start_waker
  for name in fixed hpa load; do eventually condition_is "scalepolicy/$name" Wakeable True RoutePublished; done
  counts_are 0 0 0
  for name in fixed hpa load; do
    run -0 fetch "http://$NODE_IP:$(door_of "$name")/"
    assert_eq "$output" "$(pods_of "$name")"
  done
  counts_are 1 1 1
  eventually counts_are 0 0 0
  ka scale deploy --all --min 3 --for 1h
  eventually counts_are 3 3 3
  for name in fixed hpa load; do eventually has_no_slice "$name"; done
  field_is hpa/hpa '[.spec.minReplicas, .spec.maxReplicas]' '[3,4]'
  ka scale deploy/fixed --schedule ''
  field_is scalepolicy/fixed .spec.wakeService null
}

@test "a ScaledObject is adopted under load, and the count never dips" {
  prometheus_up
  set_series "queue{name=\"$NS\"}" 100
  add_deployment web 1
  add_scaled_object web "queue{name='$NS'}" 20
  eventually replicas_are web 5
  spawn counts kubectl get deploy/web --watch -o 'jsonpath={.spec.replicas}{"\n"}'
  eventually logged counts '^5$'
  local settings=(--configmap "$NS/settings")
  says 'nothing would scale in KEDA' ka scale deploy/web --adopt "${settings[@]}"

  start_engine "${settings[@]}" --prometheus-address "$PROMETHEUS_URL" --stable-window 6s
  eventually says 'horizontal: last pass' ka status "${settings[@]}"
  run -0 ka scale deploy/web --adopt "${settings[@]}" --dry-run=client -o yaml
  assert_contains "$output" 'targetUtilizationPercentage: 100'
  run -1 ka scale deploy/web --adopt "${settings[@]}" --query 'vector(0)' --target 20 --timeout 2s
  assert_contains "$output" 'KEDA goes on scaling'
  is_gone scalepolicy/web
  ka scale deploy/web --adopt "${settings[@]}"
  eventually is_gone "$(scaled_objects)/web"
  is_gone hpa/keda-hpa-web
  field_is scalepolicy/web .status.desiredReplicas 5

  # The stable average takes a whole window to get there, and from then on the policy is free to shrink.
  set_series "queue{name=\"$NS\"}" 141
  eventually replicas_are web 8
  eventually logged counts '^8$'
  grep -x '[0-9]*' "$LAB/counts.log" | sort -cn
  stop counts
  stop prometheus
}

@test "a write that fails is reported and repeated, and one whose answer is lost is not taken for another's" {
  faults_up
  add_deployment web 1
  add_policy web '{minReplicas: 3, maxReplicas: 3}'
  add_fault 403 'match=^PATCH .*/scale\?'
  start_engine --server "$FAULT_PROXY"
  eventually condition_is scalepolicy/web Ready False ScaleFailed
  clear_faults
  eventually replicas_are web 3
  add_fault lose 'match=^PATCH .*/scale\?'
  for _ in 1 2 3 4; do
    set_replicas_as kubectl-autoscale web 1
    eventually replicas_are web 3
  done
  eventually condition_is scalepolicy/web Ready True
  fault_fired 4
}

@test "an update that loses a race to the HPA's status is repeated" {
  is_running faults || faults_up
  add_deployment web 1
  ka scale deploy/web --min 1 --max 3
  add_fault 409 'match=^PATCH .*/horizontalpodautoscalers/' times=2
  ka scale deploy/web --max 4 --server "$FAULT_PROXY"
  fault_fired 2
  field_is hpa/web .spec.maxReplicas 4
  add_fault 409 'match=^PATCH .*/horizontalpodautoscalers/'
  run -1 ka scale deploy/web --max 5 --server "$FAULT_PROXY"
  assert_contains "$output" 'the policy is stored, but not yet in force'
}

@test "a single pass puts every policy in force, and a dry run writes nothing" {
  add_widget_crd
  add_widget w
  add_deployment web 1
  add_policy web '{maxReplicas: 4}'
  add_policy w '{minReplicas: 3, maxReplicas: 3, targetRef: {apiVersion: "test.example/v1", kind: "Widget", name: "w"}}'
  forget_requests
  says 'scaled Widget w from 1 to 3' ka run --once --engines horizontal -n "$NS" --dry-run
  assert_eq "$(writes)" ''
  KUBECONFIG=$(controller_kubeconfig) ka run --once --engines horizontal -n "$NS"
  exists hpa/web
  field_is "$(widgets)/w" .spec.size 3
  condition_is scalepolicy/w Ready True
}

@test "idle policies on a custom kind that may be watched make no request" {
  local rbac=/apis/rbac.authorization.k8s.io/v1/namespaces/$NS name
  add_widget_crd
  create "$rbac/roles" '{"metadata": {"name": "widgets"},
    "rules": [{"apiGroups": ["test.example"], "resources": ["widgets"], "verbs": ["get", "list", "watch"]}]}'
  create "$rbac/rolebindings" '{"metadata": {"name": "widgets"}, "roleRef": {"kind": "Role", "name": "widgets"},
    "subjects": [{"kind": "Group", "name": "system:serviceaccounts"}]}'
  for name in a b c; do
    add_widget "$name"
    add_policy "$name" "{minReplicas: 1, maxReplicas: 1, targetRef: {apiVersion: \"test.example/v1\", kind: \"Widget\", name: \"$name\"}}"
  done
  start_engine
  for name in a b c; do eventually condition_is "scalepolicy/$name" Ready True; done
  reads() { requests | grep -cE '^(get|list) .*/widgets' || true; }
  # Polling would read each of them every 5 s.
  is_quiet() {
    forget_requests
    consistently prints 0 reads until elapsed 6
  }
  WITHIN=20 eventually is_quiet
  merge "$(widgets)/b" '{"spec": {"size": 4}}'
  eventually field_is "$(widgets)/b" .spec.size 1
}
