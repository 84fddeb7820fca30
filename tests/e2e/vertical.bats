# The vertical engine. Each test's controller is kept to the test's namespace.

load lib/all
load lib/vertical

setup_file() {
  python3 "$STANDINS/cadvisor_history.py" >"$LAB/history"
  prometheus_backfill "$LAB/history"
  cluster_up kcm kubelet faults
}

# The first test starts with neither the CRDs nor the metrics API, and the object cases with no metrics API.
setup() {
  use_namespace
  [[ $BATS_TEST_DESCRIPTION != "a missing CRD"* ]] || return 0
  exists crd/verticalpodautoscalers.autoscaling.k8s.io 2>/dev/null || install_vpa_crds
  [[ $BATS_TEST_DESCRIPTION == "every object case"* ]] || is_running metrics || metrics_up
}

start_vertical() { start_controller --engines vertical -n "$NS" --recommender-interval 300ms --strategy vpa "$@"; }

# What we answer where upstream gives a case's status: no recommendation without samples, and none for a vanished
# container, which leaves the whole floor to the other.
ON_PURPOSE='.expect.status | if . == null then . elif $name == "partial" or $name == "integer-cpu" then
    .recommendation.containerRecommendations |= map(select(.containerName == "app"))
  elif $name == "stale-container" then .recommendation.containerRecommendations |= map(select(.containerName == "app")
    | (.lowerBound, .target, .uncappedTarget, .upperBound).memory = "250Mi")
  else . end'

# A custom kind with /scale.
install_fleet_crd() {
  kubectl apply --server-side -f - <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fleets.test.example}
spec:
  group: test.example
  scope: Namespaced
  names: {kind: Fleet, plural: fleets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
     subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}}}
END
  eventually is_discovered fleets.test.example
}

# set_up_case FILE: makes its objects, in its namespace.
set_up_case() {
  use_namespace "$(jq -r .namespace "$1")"
  jq '{apiVersion: "v1", kind: "List", items: [.workload, .others[]?, .vpa, .checkpoints[]?]
    | map(if .kind == "Deployment" or .kind == "StatefulSet" then .spec.replicas = 2 else . end)}' "$1" |
    kubectl create --validate=false -f - >/dev/null
}

@test "a missing CRD and a missing metrics API are each reported once, and picked up when they appear" {
  start_vertical
  eventually controller_logged "waiting for the VerticalPodAutoscaler CRD"
  run -0 once
  after_passes 2
  install_vpa_crds
  set_usage web cpu=250m memory=300Mi
  add_deployment web 2
  add_vpa web
  eventually controller_logged "no metrics API"
  eventually field_is vpa/web '.status.conditions | map("\(.type)=\(.status)")' '["RecommendationProvided=False"]'
  after_passes 2
  assert_eq "$(controller_log | grep -c -e "waiting for" -e "no metrics API")" 2
  metrics_up
  eventually target_is web "$BUSY_TARGET"
  metrics_down
}

@test "every object case gives upstream's status, under upstream's own CRDs where they are at hand" {
  [[ ! -f $UPSTREAM_VPA_CRDS ]] || install_vpa_crds upstream
  local file name flags count=0
  for file in "$CASES"/vpa/object-*.json; do set_up_case "$file"; done
  for file in "$CASES"/vpa/object-*.json; do
    name=$(basename "$file" .json) && name=${name#object-}
    NS=$(jq -r .namespace "$file")
    eventually field_is pod '[.items[] | select(.status.phase == "Running")] | length' "$(jq .pods "$file")"
    mapfile -t flags < <(jq -r '.flags[]' "$file")
    once --strategy vpa "${flags[@]}"
    assert_eq "$(field vpa '.items[0].status | del(.conditions[]?.lastTransitionTime)' | jq -S .)" \
      "$(jq -S --arg name "$name" "$ON_PURPOSE" "$file")"
    # With no samples, what is stored must be what was given, and so what upstream wrote back.
    assert_eq "$(field checkpoint '[.items[].status]' | jq -S .)" "$(jq -S '[.checkpoints | sort_by(.metadata.name)[].status]' "$file")"
    count=$((count + 1))
  done
  assert_eq "$count" 8
}

@test "a new VPA is answered without waiting for the interval, and a steady one costs no write" {
  add_busy_app first
  start_vertical --recommender-interval 1h
  eventually target_is first "$BUSY_TARGET"
  add_checkpoint second app
  add_busy_app second
  eventually target_is second "app $STORED_TARGET"
  stop_controller
  has_samples second-app 10002

  delete vpa/first
  start_vertical --checkpoints-interval 24h
  after_passes 2
  forget_requests
  after_passes 4
  assert_lacks "$(writes)" verticalpodautoscalers/
}

@test "a checkpoint is saved as time passes, and history survives kill -9" {
  add_busy_app web
  start_vertical --checkpoints-interval 1s
  eventually has_samples web-app 4
  kill_controller
  saved=$(samples_in web-app)
  set_usage web absent=true
  merge vpa/web/status '{"status": null}'
  once
  target_is web "$BUSY_TARGET"
  assert_eq "$(samples_in web-app)" "$saved"
}

@test "restarts count no further peak for the same day, and keep others' annotations" {
  add_busy_app web
  once
  weight=$(field checkpoint/web-app .status.memoryHistogram.totalWeight)
  merge checkpoint/web-app '{"metadata": {"annotations": {"theirs": "kept"}}}'
  set_usage web cpu=250m memory=10Mi
  sampled_again() { once && has_samples web-app 6; }
  eventually sampled_again
  target_is web "$BUSY_TARGET"
  field_is checkpoint/web-app '[.status.memoryHistogram.totalWeight, .metadata.annotations.theirs] | join(" ")' "$weight kept"
}

# bats test_tags=tsan
@test "an OOM kill and a memory eviction raise the target at once, and are saved" {
  add_busy_app web
  start_vertical --recommender-interval 1h --target-memory-percentile 1
  eventually target_is web "$BUSY_TARGET"
  mapfile -t pods < <(pods_of web)
  oom_kill "${pods[0]}"
  eventually target_is web "app 296m 511772986"
  create event "$(jq -n --arg pod "${pods[1]}" --arg ns "$NS" '{metadata: {name: "evicted", annotations: {
    offending_containers: "app,app", offending_containers_usage: "9Gi,1Gi", starved_resource: "ephemeral-storage,memory"}},
    reason: "Evicted", involvedObject: {kind: "Pod", namespace: $ns, name: $pod}}')"
  eventually target_is web "app 296m 1555165137"
  eventually field_is checkpoint/web-app '.status.memoryHistogram.bucketWeights | keys | join(" ")' "23 41"
}

@test "every kind of target is served, native sidecars too, and an unfit one is explained" {
  install_fleet_crd
  set_usage p cpu=250m memory=300Mi
  set_usage p/mesh cpu=1m memory=1Mi
  pod='{"metadata": {"name": "p", "labels": {"app": "p"}}, "spec": {"containers": [{"name": "app", "image": "i"}], "initContainers": [
    {"name": "setup", "image": "i"}, {"name": "mesh", "image": "i", "restartPolicy": "Always"}]}}'
  # The DaemonSet's controller adopts the pod that it selects, so the other kinds need one that stays an orphan.
  create pod "$pod"
  create pod "$(jq '.metadata = {name: "p-orphan", labels: {app: "q"}}' <<<"$pod")"
  jq --argjson pod "$pod" -n '($pod | del(.metadata.name)) as $template
    | ($template | .spec.restartPolicy = "Never" | .metadata.labels.app = "q") as $task | [
      {apiVersion: "apps/v1", kind: "DaemonSet", spec: {selector: {matchLabels: {app: "p"}}, template: $template}},
      {apiVersion: "batch/v1", kind: "Job", spec: {manualSelector: true, managedBy: "test.example/none",
        selector: {matchLabels: {app: "q"}}, template: $task}},
      {apiVersion: "batch/v1", kind: "CronJob", spec: {schedule: "0 0 1 1 *", suspend: true, jobTemplate: {spec: {template: $task}}}},
      {apiVersion: "test.example/v1", kind: "Fleet", spec: {size: 1}, status: {selector: "app in (p,q)"}}]
    | {apiVersion: "v1", kind: "List", items: map(.metadata.name = "p")}' | kubectl create --validate=false -f -
  for kind in DaemonSet Job CronJob Fleet; do
    add_vpa "${kind,,}" ".spec.targetRef = {kind: \"$kind\", name: \"p\"}"
  done
  add_deployment web
  eventually ready_replicas_are web 1
  add_vpa owned ".spec.targetRef += {kind: \"ReplicaSet\", name: \"$(field replicaset '.items[0].metadata.name')\"}"
  add_vpa unscalable '.spec.targetRef = {apiVersion: "v1", kind: "Pod", name: "p"}'
  add_vpa negative '.spec.targetRef.name = "web" | .spec.resourcePolicy.containerPolicies = [{containerName: "app", maxAllowed: {cpu: "-1"}}]'
  start_vertical
  for kind in daemonset job cronjob fleet; do
    eventually target_is "$kind" "$BUSY_TARGET"$'\n'"mesh 25m 250Mi"
  done
  eventually says "is controlled by Deployment web; target that instead" field vpa/owned .status.conditions
  eventually says "the kind Pod has no /scale subresource" field vpa/unscalable .status.conditions
  eventually says "maxAllowed of container app is not a quantity" field vpa/negative .status.conditions
}

@test "a labelled namespace is enrolled, custom kinds too, and opting out and other VPAs win" {
  vpas() { field vpa '[.items[] | "\(.metadata.name)=\(.spec.updatePolicy.updateMode)"] | sort | join(" ")'; }
  for name in web api shy; do add_deployment "$name" 0; done
  kubectl annotate deploy/shy kubectl-autoscale.dev/size=none
  add_vpa api '.spec.updatePolicy.updateMode = "Initial"'
  install_fleet_crd
  uid=$(create "/apis/test.example/v1/namespaces/$NS/fleets" '{"apiVersion": "test.example/v1", "kind": "Fleet",
    "metadata": {"name": "f"}, "spec": {"size": 1}, "status": {"selector": "app=f"}}' >/dev/null &&
    field "/apis/test.example/v1/namespaces/$NS/fleets/f" .metadata.uid)
  create pod "$(jq -n --arg uid "$uid" '{metadata: {name: "f-0", labels: {app: "f"}, ownerReferences: [{apiVersion: "test.example/v1",
    kind: "Fleet", name: "f", uid: $uid, controller: true}]}, spec: {containers: [{name: "app", image: "i"}]}}')"
  start_vertical --recommender-interval 1h
  eventually passes_reach 1
  kubectl label namespace "$NS" kubectl-autoscale.dev/size=off
  eventually prints "api=Initial deployment-web=Off fleet-f=Off" vpas
  kubectl label namespace "$NS" --overwrite kubectl-autoscale.dev/size=inplace
  add_deployment new 0
  add_vpa own '.spec.targetRef.name = "web" | .spec.updatePolicy.updateMode = "Off"'
  eventually prints "api=Initial deployment-new=InPlace fleet-f=InPlace own=Off" vpas
  delete deploy/new
  eventually is_gone vpa/deployment-new
  kubectl label namespace "$NS" kubectl-autoscale.dev/size-
  eventually prints "api=Initial own=Off" vpas
}

@test "two VPAs on one target are reported, and /metrics has each workload once" {
  add_busy_app web
  add_vpa web2 '.spec.targetRef.name = "web"'
  start_vertical
  eventually has_event DuplicateTarget
  run -3 ka status --check
  assert_contains "$output" "VPA web has the same target"
  labels="namespace=\"$NS\",kind=\"Deployment\",workload=\"web\""
  eventually says "container_target{$labels,container=\"app\",resource=\"cpu\"} 0.296" controller_get /metrics
  metrics=$(controller_get /metrics)
  assert_contains "$metrics" "container_request{$labels,container=\"app\",resource=\"memory\"} 134217728"
  assert_eq "$(grep '^kubectl_autoscale_workload_replicas' <<<"$metrics")" "kubectl_autoscale_workload_replicas{$labels} 2"
  promtool check metrics <<<"$metrics"
}

@test "the state of follow survives a restart, and status draws it" {
  add_checkpoint web app '.metadata.annotations["kubectl-autoscale.dev/forecast"] = ({last: (now + 60 | floor | todate), level: 250,
    expected: 250, request: 400, hourSum: 7500, hourMinutes: 30, hours: [range(24) | [3, 0, 200 + . * 10, 300 + . * 10]],
    errors: {referenceTimestamp: (now | floor | todate), totalWeight: 1e4, bucketWeights: {"9": 10000}}} | tojson)'
  add_busy_app web '.metadata.annotations["kubectl-autoscale.dev/strategy"] = "follow"'
  once
  once
  field_is vpa/web '.status.recommendation.containerRecommendations[0] | [.lowerBound, .target, .upperBound] | map(.cpu) | join(" ")' "390m 400m 410m"
  assert_json "$(ka recommend --source checkpoints -o json)" '.items[0].containerRecommendations[0].target.cpu == "400m"'
  run -0 ka status deploy/web
  assert_matches "$output" 'app cpu follows the day:.*█.*a day ago.*now'
}

@test "history survives a missing target and a changed selector" {
  add_checkpoint web app
  add_busy_app web
  start_vertical
  eventually target_is web "app $STORED_TARGET"
  delete deploy/web
  eventually condition_is vpa/web ConfigUnsupported True
  delete checkpoint/web-app 2>/dev/null || true
  add_deployment web 1 '.spec.selector.matchLabels.app = "new" | .spec.template.metadata.labels.app = "new"'
  eventually target_is web "app $STORED_TARGET"
}

@test "a malformed checkpoint stops nothing, namesakes stay apart, and orphans go" {
  add_checkpoint a-b app '.status.cpuHistogram.bucketWeights = {"900": 1}'
  add_checkpoint orphan app
  add_checkpoint theirs app
  add_vpa theirs '.spec.recommenders = [{name: "other"}]'
  add_busy_app a-b
  add_deployment a 1 '.spec.template.spec.containers[0].name = "b-app"'
  add_vpa a
  start_vertical --checkpoints-interval 0 --checkpoints-gc-interval 1s
  eventually target_is a-b "$BUSY_TARGET"
  controller_logged "ignoring the checkpoint $NS/a-b-app: cpuHistogram: there is no bucket 900"
  eventually field_is checkpoint '[.items[].spec | .vpaObjectName + "/" + .containerName] | sort | join(" ")' \
    "a-b/app a/b-app theirs/app"
  field_is vpa/theirs .status null
}

@test "unreadable history is never overwritten, and changes no recommendation" {
  add_checkpoint web app
  add_busy_app web
  once
  add_fault 500 'match=GET .*checkpoints'
  forget_requests
  start_vertical --server "$FAULT_PROXY" --checkpoints-interval 0
  eventually controller_logged "stored history cannot be read"
  after_passes 3
  assert_lacks "$(writes)" verticalpodautoscaler
  clear_faults
  eventually has_samples web-app 10004
  target_is web "app $STORED_TARGET"
}

@test "a dry run needs only read access, and logs what it would write" {
  add_busy_app web
  kubectl create clusterrole "$NS" --verb get,list,watch --resource '*.*'
  kubectl create clusterrolebinding "$NS" --clusterrole "$NS" --user reader
  eventually kubectl --as reader get pods
  forget_requests
  run -0 ka run --once --dry-run --leader-elect --as reader -n "$NS"
  assert_matches "$output" 'would PATCH [^ ]*/web/status: .*"target":\{"cpu":"296m"'
  assert_eq "$(requests | grep -cvE '^(get|list|watch) ')" 0
}

@test "while the VPA recommender is active we say so and write nothing" {
  add_busy_app web
  api PATCH "$(path_of vpa/web/status)?fieldManager=recommender" '{"status": {"observedGeneration": 7}}'
  run -1 once
  assert_contains "$output" "the VPA recommender is active (it wrote a status in the last 3 minutes)"
  field_is vpa/web .status '{"observedGeneration":7}'
  is_gone checkpoint/web-app

  delete vpa/web
  add_vpa web
  NS=kube-system create lease "$(jq -n '{metadata: {name: "vpa-recommender-lease"},
    spec: {holderIdentity: "them", leaseDurationSeconds: 600, renewTime: (now | todate | sub("Z"; ".000000Z"))}}')"
  start_vertical
  eventually controller_logged "it holds the Lease kube-system/vpa-recommender-lease"
  field_is vpa/web .status null
  NS=kube-system delete lease/vpa-recommender-lease
  eventually target_is web "$BUSY_TARGET"
}

@test "upstream's arguments are kept, and one that we cannot honour is refused by name" {
  add_busy_app web
  once --v=4 --stderrthreshold=info --memory-saver --min-checkpoints=10 --kube-api-qps=50 --use-external-metrics=false \
    --pod-recommendation-min-cpu-millicores=500 --round-memory-bytes=134217728
  target_is web "app 500m 384Mi"
  run -2 once --use-external-metrics
  assert_contains "$output" "--use-external-metrics: this is not supported"
}

@test "history comes from Prometheus, past pods' too, and an outage of it changes nothing" {
  use_namespace shop
  set_usage web absent=true
  add_deployment web
  add_vpa web
  prometheus_up
  once --strategy vpa --storage prometheus --prometheus-address "$PROMETHEUS_URL"
  target_is web "app 587m 511772986"
  field_is checkpoint .items '[]'
  stop prometheus
  run -1 once --strategy vpa --storage prometheus --prometheus-address "$PROMETHEUS_URL"
  assert_contains "$output" "history cannot be read, so existing recommendations stand"
  target_is web "app 587m 511772986"
}

@test "a neighbour whose labels match feeds neither history nor kills" {
  set_usage batch cpu=2 memory=3Gi
  add_deployment batch 2 '.spec.template.metadata.labels = {app: "web", role: "batch"} | .spec.selector.matchLabels = .spec.template.metadata.labels'
  eventually ready_replicas_are batch 2
  add_busy_app web
  start_vertical
  eventually target_is web "$BUSY_TARGET"
  oom_kill "$(field pod '[.items[].metadata | select(.labels.role == "batch").name][0]')"
  after_passes 3
  target_is web "$BUSY_TARGET"
  not controller_logged "ran out of memory"
}

@test "a mistyped target costs no history, whether or not a workload has that name" {
  add_checkpoint web app
  add_busy_app web
  set_usage wed cpu=250m memory=300Mi
  add_deployment wed
  start_vertical --checkpoints-interval 0
  eventually target_is web "app $STORED_TARGET"
  merge vpa/web '{"spec": {"targetRef": {"name": "wbe"}}}'
  eventually condition_is vpa/web ConfigUnsupported True
  merge vpa/web '{"spec": {"targetRef": {"name": "wed"}}}'
  eventually target_is web "$BUSY_TARGET"
  merge vpa/web '{"spec": {"targetRef": {"name": "web"}}}'
  eventually target_is web "app $STORED_TARGET"
  eventually has_samples web-app 10000
}

@test "a status written under the VPA recommender's name holds back its own namespace alone" {
  add_busy_app forged
  api PATCH "$(path_of vpa/forged/status)?fieldManager=recommender" '{"status": {"observedGeneration": 7}}'
  local tenant=$NS
  use_namespace "$NS-other"
  add_busy_app web
  run -1 ka run --once --engines vertical
  assert_contains "$output" "so this engine writes nothing in that namespace"
  target_is web "$BUSY_TARGET"
  NS=$tenant field_is vpa/forged .status '{"observedGeneration":7}'
}

@test "/metrics is whole when it takes several parts, also for a client that cannot take chunks" {
  seed_fleet --namespace "$NS" --workloads 130 --pods-per 0 --vpas
  start_vertical
  eventually metric_reaches '^kubectl_autoscale_vpas' 130
  for version in --http1.1 --http1.0; do
    metrics=$(curl -fsS -m 10 "$version" "http://$(controller_address)/metrics")
    promtool check metrics <<<"$metrics"
    assert_eq "$(grep -o '^kubectl_autoscale_workload_replicas.*' <<<"$metrics" | grep -o 'app-[0-9]*')" "$(seq -f 'app-%05g' 0 129)"
  done
}
