# The resize engine, with only the permissions that it asks for.

load lib/all
load lib/recommend

setup_file() {
  cluster_up kcm kubelet metrics
  install_vpa_crds
  controller_kubeconfig default/resizer resize >/dev/null
}

setup() { use_namespace; }

start_resizer() { start_controller -n "$NS" --configmap default/resizer --engines resize --updater-interval 300ms "$@"; }
annotate() { echo ".spec.template.metadata.annotations[\"standin/resize\"] = \"$1\""; }

# advise NAME CPU MEMORY [EDIT]: an in-place VPA with that target, in millicores and MiB, and bounds a fifth either side.
advise() {
  exists "vpa/$1" 2>/dev/null || add_vpa "$1" '.spec.updatePolicy.updateMode = "InPlace" | '"${4:-.}"
  merge "vpa/$1/status" "$(jq -n --argjson cpu "$2" --argjson memory "$3" '
    def at($share): {cpu: "\($cpu * $share | floor)m", memory: "\($memory * $share | floor)Mi"};
    {status: {recommendation: {containerRecommendations: [
      {containerName: "app", target: at(1), uncappedTarget: at(1), lowerBound: at(0.8), upperBound: at(1.2)}]}}}')"
}
ALONE='.spec.updatePolicy.minReplicas = 1'

sizes_of() { for pod in $(pods_of "$1"); do resources_of "pod/$pod"; done | sort | uniq -c | sed 's/^ *//'; }
resizes() { writes | grep -c '/resize.* 200' || true; }
passes() { controller_metric 'step.*_count.*resize_pods'; }
two_more_passes() { eventually metric_reaches 'step.*_count.*resize_pods' $(($(passes) + 2)); }

@test "running pods are resized with their UIDs unchanged, new ones too, and then nothing is written" {
  add_deployment web 2 "$(sized 100m 200m 128Mi 256Mi)"
  eventually ready_replicas_are web 2
  uids=$(field pod '[.items[].metadata.uid]')
  advise web 300 400
  forget_requests
  start_resizer --updater-interval 1h
  eventually prints "2 300m/600m 400Mi/800Mi" sizes_of web
  field_is pod '[.items[].metadata.uid]' "$uids"
  kubectl scale deploy/web --replicas 3
  eventually prints "3 300m/600m 400Mi/800Mi" sizes_of web
  eventually has_event Resized
  stop_controller
  prints 3 resizes

  advise web 330 440
  forget_requests
  ka run --once --engines resize -n "$NS"
  prints "" writes
  prints "100m/200m 128Mi/256Mi" resources_of deploy/web
  says "some pods request otherwise" ka recommend
}

@test "a neighbour's pods are left alone, though the selector matches them" {
  add_deployment web 1
  add_deployment batch 1 '.spec.template.metadata.labels = {app: "web", role: "batch"} | .spec.selector.matchLabels = .spec.template.metadata.labels'
  eventually ready_replicas_are web 1
  eventually ready_replicas_are batch 1
  advise web 300 400 "$ALONE"
  ka run --once --engines resize -n "$NS" --in-place-skip-disruption-budget
  prints $'1 100m/- 128Mi/-\n1 300m/- 400Mi/-' sizes_of web
  prints "100m/- 128Mi/-" resources_of "pod/$(pods_of web | grep ^batch-)"
}

@test "a custom kind that we may watch is read again only when it changes" {
  jq -n '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "shards.test.example"},
    spec: {group: "test.example", scope: "Namespaced", names: {plural: "shards", kind: "Shard"}, versions: [{
      name: "v1", served: true, storage: true,
      schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}},
      subresources: {scale: {specReplicasPath: ".spec.size", statusReplicasPath: ".status.size"}}}]}}' >"$LAB/shard.json"
  apply_crds "$LAB/shard.json"
  kubectl create role shards --verb get,list,watch --resource shards.test.example
  kubectl create rolebinding shards --role shards --group system:serviceaccounts
  shards=/apis/test.example/v1/namespaces/$NS/shards
  create "$shards" '{"apiVersion": "test.example/v1", "kind": "Shard", "metadata": {"name": "db"}, "spec": {"size": 1}}'
  advise db 300 400 '.spec.targetRef = {apiVersion: "test.example/v1", kind: "Shard", name: "db"}'
  scale_reads() { requests | grep -c '^get .*/shards/db/scale' || true; }
  forget_requests
  start_resizer
  eventually prints 1 scale_reads
  two_more_passes
  prints 1 scale_reads
  merge "$shards/db" '{"spec": {"size": 2}}'
  eventually prints 2 scale_reads
  two_more_passes
  prints 2 scale_reads
}

@test "a dry run writes nothing, and other modes are left to upstream" {
  add_deployment web 2
  add_deployment api 2
  advise web 300 400
  advise api 300 400 '.spec.updatePolicy.updateMode = "Recreate"'
  eventually ready_replicas_are web 2
  forget_requests
  run -0 ka run --once --engines resize -n "$NS" --dry-run
  assert_matches "$output" 'would PATCH [^ ]*/pods/web-[^ ]*/resize'
  assert_lacks "$output" /pods/api-
  prints "" writes
  run -0 ka status
  assert_contains "$output" "mode Recreate needs upstream's updater"
  assert_contains "$output" "the resize engine is off"
}

@test "half the pods are resized at once, and a lone pod needs minReplicas" {
  add_deployment web 4 "$(annotate InProgress)"
  add_deployment lone 1
  advise web 300 400
  advise lone 300 400
  eventually ready_replicas_are web 4
  eventually ready_replicas_are lone 1
  start_resizer
  eventually prints $'2 100m/- 128Mi/-\n2 300m/- 400Mi/-' sizes_of web
  two_more_passes
  prints $'2 100m/- 128Mi/-\n2 300m/- 400Mi/-' sizes_of web
  says "at most 2 of 4 pods may be disrupted at once" ka status deploy/web
  run -3 ka status deploy/lone --check
  assert_contains "$output" "cannot be resized: a resize needs 2 live pods"
  kubectl annotate pods -l app=web standin/resize-
  eventually prints "4 300m/- 400Mi/-" sizes_of web
}

@test "when the budget is skipped, a resize that restarts a container still counts" {
  add_deployment web 2 "$(annotate InProgress)"
  add_deployment jvm 2 "$(annotate InProgress)"' | .spec.template.spec.containers[0].resizePolicy =
    [{resourceName: "memory", restartPolicy: "RestartContainer"}]'
  advise web 300 400
  advise jvm 300 400
  eventually ready_replicas_are jvm 2
  start_resizer --in-place-skip-disruption-budget
  eventually prints "2 300m/- 400Mi/-" sizes_of web
  two_more_passes
  prints $'1 100m/- 128Mi/-\n1 300m/- 400Mi/-' sizes_of jvm
  eventually controller_logged "with a restart"
}

@test "an Infeasible resize is reported, and tried again only with less" {
  add_deployment web 1 "$(annotate Infeasible)"
  advise web 8000 400 '.spec.updatePolicy = {updateMode: "InPlaceOrRecreate", minReplicas: 1}'
  forget_requests
  start_resizer
  eventually says "its resize is Infeasible" ka status
  advise web 9000 400
  two_more_passes
  prints 1 resizes
  advise web 2000 400
  eventually prints "1 2/- 400Mi/-" sizes_of web
  kubectl annotate pods --all --overwrite standin/resize=Deferred
  eventually says "its resize is Deferred" ka status
  assert_lacks "$(writes)" eviction
}

@test "QoS classes are kept" {
  add_deployment idle 1 "$(sized - - - -)"
  add_deployment web 1 "$(sized 100m 500m 128Mi 256Mi)"
  advise idle 300 400 "$ALONE"
  advise web 900 900 "$ALONE"' | .spec.resourcePolicy.containerPolicies = [{containerName: "*", controlledValues: "RequestsOnly"}]'
  forget_requests
  start_resizer
  eventually prints "1 499m/500m 256Mi/256Mi" sizes_of web
  eventually says "the pod must keep its QoS class" ka status deploy/idle
  says "give its template requests once" ka status deploy/idle
  eventually has_event CannotResize
  assert_lacks "$(writes)" " 422"
}

@test "a memory limit is not lowered beneath present use, nor while that is unknown" {
  set_usage web absent=true
  add_deployment web 1 "$(sized 1 1 2Gi 2Gi)"
  advise web 300 400 "$ALONE"
  start_resizer
  eventually prints "1 300m/300m 2Gi/2Gi" sizes_of web
  set_usage web memory=1000Mi
  eventually prints "1 300m/300m 1101Mi/1101Mi" sizes_of web
  set_usage web memory=100Mi
  eventually prints "1 300m/300m 400Mi/400Mi" sizes_of web
}

@test "thin history shrinks nothing, and memory stays above an OOM kill" {
  set_usage web memory=100Mi
  add_deployment web 1 "$(sized 1 - 512Mi 512Mi)"
  eventually ready_replicas_are web 1
  oom_kill "$(pods_of web)"
  advise web 300 2048 "$ALONE"
  add_checkpoint web app 2
  start_resizer
  eventually prints "1 1/- 2Gi/2Gi" sizes_of web
  eventually says "too thin" ka status
  delete checkpoint/web-app
  add_checkpoint web app 48
  advise web 300 200
  eventually prints "1 300m/- 615Mi/615Mi" sizes_of web
}

@test "a pod that the server refuses holds up no other, and the VPA updater is yielded to" {
  add_deployment web 2
  add_deployment vpa-updater 1
  eventually ready_replicas_are web 2
  eventually ready_replicas_are vpa-updater 1
  kubectl apply -f - <<END
{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "frozen"},
 "spec": {"validations": [{"expression": "object.metadata.name != '$(pods_of web | head -1)'", "message": "frozen"}],
  "matchConstraints": {"resourceRules": [
    {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["pods/resize"]}]}}}
{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
 "metadata": {"name": "frozen"}, "spec": {"policyName": "frozen", "validationActions": ["Deny"]}}
END
  eventually says frozen kubectl patch pod "$(pods_of web | head -1)" --subresource resize -p '{}'
  advise web 300 400
  start_resizer
  eventually controller_logged "the VPA updater is active"
  prints "2 100m/- 128Mi/-" sizes_of web
  delete deploy/vpa-updater
  eventually prints $'1 100m/- 128Mi/-\n1 300m/- 400Mi/-' sizes_of web
  eventually controller_logged "resize pod.*frozen"
}

@test "under constant load, with an HPA on the Deployment, replicas and requests both settle" {
  set_usage web total-cpu=260m memory=400Mi
  add_deployment web 1
  add_hpa web "$CPU_AT_70"
  add_vpa web '.spec.updatePolicy.updateMode = "InPlace"'
  add_checkpoint web app 72
  CONTROLLER=recommender start_controller -n "$NS" --engines vertical --recommender-interval 500ms
  start_resizer
  settled() {
    replicas_are web 4
    prints "4 100m/- 489Mi/-" sizes_of web
  }
  eventually settled
  forget_requests
  consistently settled until elapsed 4
  prints 0 resizes
  says "give it averageValue 70m" ka status deploy/web
}
