# Policies that own an HPA or hold a fixed count.
load lib/all
load lib/horizontal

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
