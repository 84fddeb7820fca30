# The resize engine, with only the permissions that it asks for.

load lib/all
load lib/recommend

setup_file() {
  cluster_up kcm kubelet metrics
  install_vpa_crds
  controller_kubeconfig default/resizer resize >/dev/null
}

setup() { use_namespace; }

# resizes_in VERB: from a log on standard input, the first resize of each pod.
resizes_in() { sed -n "s|.*Pod $NS/\([^:]*\): $1 in place|\1|p" | awk -F '[:,]' '!seen[$1]++' | sort; }
first_resizes() { controller_log | resizes_in Resizing; }

# start_resizer [FLAG...]: a dry run, and then the real one, which as_previewed holds to what the dry run logged.
start_resizer() {
  local flags=(-n "$NS" --configmap default/resizer --engines resize --updater-interval 300ms --startup-time 0 "$@") log
  eventually field_is deploy 'all(.items[]; (.status.replicas // 0) == .spec.replicas)' true
  eventually field_is pod 'all(.items[]; .status.phase == "Running")' true
  log=$(KUBECONFIG=$(controller_kubeconfig default/resizer) ka run --once --dry-run "${flags[@]}" 2>&1)
  PREVIEW=$(resizes_in "would resize" <<<"$log")
  start_controller "${flags[@]}"
}
as_previewed() { eventually prints "$PREVIEW" first_resizes; }

annotate() { echo ".spec.template.metadata.annotations[\"standin/${2:-resize}\"] = \"$1\""; } # VALUE [NAME]
set_mode() { merge "vpa/$1" "{\"spec\": {\"updatePolicy\": {\"updateMode\": \"$2\"}}}"; }
has_metrics() { eventually says "\"$1-" api GET "/apis/metrics.k8s.io/v1beta1/namespaces/$NS/pods"; }

# deny_resizes EXPRESSION MESSAGE: the API server refuses the resizes in $NS for which that is false.
deny_resizes() {
  kubectl apply -f - <<END
{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "$NS"},
 "spec": {"validations": [{"expression": "request.namespace != '$NS' || $1", "message": "$2"}],
  "matchConstraints": {"resourceRules": [
    {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["pods/resize"]}]}}}
{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
 "metadata": {"name": "$NS"}, "spec": {"policyName": "$NS", "validationActions": ["Deny"]}}
END
}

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
  start_resizer --updater-interval 1h --limits ratio
  eventually prints "2 300m/600m 400Mi/800Mi" sizes_of web
  as_previewed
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
  start_resizer
  eventually metric_reaches 'step.*_count.*resize_pods' 2
  forget_requests
  two_more_passes
  prints 0 scale_reads
  merge "$shards/db" '{"spec": {"size": 2}}'
  eventually prints 1 scale_reads
  two_more_passes
  prints 1 scale_reads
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
  as_previewed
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
  kubectl annotate pods -l app=jvm standin/resize-
  as_previewed
}

@test "an Infeasible resize is withdrawn and tried again only with less, and a Deferred one is counted" {
  add_deployment web 1 "$(annotate Infeasible)"
  advise web 8000 128 '.spec.updatePolicy = {updateMode: "InPlaceOrRecreate", minReplicas: 1}'
  forget_requests
  start_resizer
  as_previewed
  eventually prints "1 100m/- 128Mi/-" sizes_of web
  eventually says "cannot be resized: app cpu stays at 100m (its node refused more); a resize was Infeasible" ka status
  advise web 9000 128
  two_more_passes
  prints 2 resizes
  kubectl annotate pods --all --overwrite standin/resize=Deferred
  advise web 2000 128
  eventually prints "1 2/- 128Mi/-" sizes_of web
  eventually says "its resize is Deferred" ka status
  eventually prints 1 controller_metric resizes_deferred
  prints 1 controller_metric 'decisions_total.*deferred'
  eventually has_event ResizeDeferred
  assert_lacks "$(writes)" eviction
}

@test "a limit that page cache keeps up is withdrawn, and costs neither the CPU change nor the other pod's turn" {
  set_usage web memory=20Mi
  add_deployment web 2 "$(sized 1 1 400Mi 400Mi) | $(annotate 300Mi page-cache)"
  eventually ready_replicas_are web 2
  has_metrics web
  advise web 300 250
  start_resizer
  as_previewed
  eventually prints "2 300m/300m 400Mi/400Mi" sizes_of web
  eventually field_is pod 'all(.items[]; .status.containerStatuses[0].resources.limits.cpu == "300m")' true
  eventually says "cannot decrease memory limits" ka status deploy/web
  advise web 300 800
  eventually prints "2 300m/300m 800Mi/800Mi" sizes_of web
}

@test "a lower memory limit that the API server refuses does not cost the CPU change" {
  set_usage web memory=20Mi
  add_deployment web 1 "$(sized 1 1 400Mi 400Mi)"
  eventually ready_replicas_are web 1
  deny_resizes "object.spec.containers[0].resources.limits.memory != '250Mi'" "memory limits cannot be decreased"
  eventually says "cannot be decreased" kubectl patch pod "$(pods_of web)" --subresource resize --dry-run=server \
    -p '{"spec": {"containers": [{"name": "app", "resources": {"requests": {"memory": "250Mi"}, "limits": {"memory": "250Mi"}}}]}}'
  advise web 300 250 "$ALONE"
  start_resizer
  # A dry run cannot foresee the refusal.
  assert_contains "$PREVIEW" "memory from 400Mi to 250Mi"
  eventually prints "1 300m/300m 400Mi/400Mi" sizes_of web
}

@test "a crash loop is cured in one step, and one that raising does not cure is given up" {
  add_deployment web 1 "$(sized 100m - 256Mi 256Mi) | $(annotate 300Mi needs-memory) | $(annotate inf back-off)"
  add_deployment leak 1 "$(sized 100m - 256Mi 256Mi) | $(annotate 9Gi needs-memory) | $(annotate inf back-off)"
  advise web 100 256
  advise leak 100 256
  eventually field_is pod '[.items[].status.containerStatuses[0].state.terminated.reason] | join(" ")' "OOMKilled OOMKilled"
  run -3 ka status deploy/web --check
  start_resizer
  as_previewed
  kubectl annotate pods --all --overwrite standin/back-off=1
  WITHIN=60 eventually says "raising it 4 times did not help" ka status deploy/leak
  assert_matches "$(sizes_of leak)" '/[67][0-9][0-9]Mi$'
  delete deploy/leak
  ready_replicas_are web 1
  assert_matches "$(sizes_of web)" '/3[56][0-9]Mi$'
}

@test "a pod that is not Ready, or is still busy starting, grows but does not shrink" {
  set_usage jvm cpu=1950m memory=100Mi
  add_deployment jvm 1 "$(sized 2 - 128Mi -) | $(annotate never ready-after)"
  advise jvm 300 400 "$ALONE"
  start_resizer --startup-time 5m
  as_previewed
  prints "1 2/- 400Mi/-" sizes_of jvm
  kubectl annotate pods --all --overwrite standin/ready-after=0
  eventually ready_replicas_are jvm 1
  two_more_passes
  says "may still be starting up" ka status deploy/jvm
  prints "1 2/- 400Mi/-" sizes_of jvm
  set_usage jvm cpu=200m memory=100Mi
  eventually prints "1 300m/- 400Mi/-" sizes_of jvm
}

@test "a pod that is killed soon after a shrink is restored, and the others are left alone" {
  set_usage web memory=100Mi
  add_deployment web 2 "$(sized 1 1 1Gi 1Gi)"
  eventually ready_replicas_are web 2
  has_metrics web
  advise web 300 400
  start_resizer
  as_previewed
  eventually field_is pod 'all(.items[]; .status.containerStatuses[0].resources.limits.memory == "400Mi")' true
  stop_controller
  oom_kill "$(pods_of web | head -1)"
  advise web 200 400
  CONTROLLER=second start_resizer
  CONTROLLER=second as_previewed
  eventually has_event ResizeUndone
  CONTROLLER=second two_more_passes
  assert_matches "$(sizes_of web)" $'^1 1/1 (1Gi/1Gi|1025Mi/1025Mi)\n1 300m/300m 400Mi/400Mi$'
}

@test "of two VPAs the older acts, and when none is in place any more the pods get their first size back" {
  add_deployment web 2
  advise web 300 400
  advise web2 900 900 '.spec.targetRef.name = "web"'
  start_resizer
  as_previewed
  eventually prints "2 300m/- 400Mi/-" sizes_of web
  run -3 ka status --check
  assert_contains "$output" "VPA web has the same target"
  set_mode web2 Off
  two_more_passes
  prints "2 300m/- 400Mi/-" sizes_of web
  set_mode web Off
  eventually prints "2 100m/- 128Mi/-" sizes_of web
  eventually field_is pod 'any(.items[]; .metadata.annotations["kubectl-autoscale.dev/resized"])' false
}

@test "growth leaves a quota the room for a rollout, and a freeze or a paused policy holds CPU" {
  ka install --crds-only
  kubectl create quota team --hard requests.memory=2Gi
  quota=/api/v1/namespaces/$NS/resourcequotas/team
  eventually field_is "$quota" '.status.used != null' true
  add_deployment ledger 1 "$(sized 1 - 512Mi -)"
  eventually ready_replicas_are ledger 1
  advise ledger 300 1800 "$ALONE"
  start_resizer --freeze=true
  as_previewed
  prints "1 1/- 1536Mi/-" sizes_of ledger
  stop_controller
  eventually create "/apis/kubectl-autoscale.dev/v1alpha1/namespaces/$NS/scalepolicies" '{
    "apiVersion": "kubectl-autoscale.dev/v1alpha1", "kind": "ScalePolicy", "metadata": {"name": "ledger"}, "spec": {
    "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "ledger"}, "maxReplicas": 5, "cpu": "70%", "paused": true}}'
  ka run --once --engines resize -n "$NS" --startup-time 0
  prints "1 1/- 1536Mi/-" sizes_of ledger
  kubectl delete scalepolicy ledger
  ka run --once --engines resize -n "$NS" --startup-time 0
  prints "1 300m/- 1536Mi/-" sizes_of ledger
}

@test "a limit stays above the peak in a checkpoint, and a dry run goes by its own advice" {
  set_usage web cpu=100m memory=100Mi
  add_deployment web 4 "$(sized 2 2 4Gi 4Gi)"
  eventually ready_replicas_are web 4
  has_metrics web
  advise web 300 100
  add_checkpoint web app 72
  run -0 ka run --once --dry-run --engines resize -n "$NS" --startup-time 0
  assert_matches "$output" "memory from 4Gi to [45][0-9][0-9]Mi.*highest use"
  merge vpa/web/status '{"status": {"recommendation": null}}'
  flags=(-n "$NS" --engines "vertical,resize" --startup-time 0)
  PREVIEW=$(ka run --once --dry-run "${flags[@]}" 2>&1 | resizes_in "would resize")
  assert_eq "$(wc -l <<<"$PREVIEW")" 4
  start_controller "${flags[@]}"
  as_previewed
}

@test "QoS classes are kept" {
  add_deployment idle 1 "$(sized - - - -)"
  add_deployment web 1 "$(sized 100m 500m 128Mi 256Mi)"
  advise idle 300 400 "$ALONE"
  advise web 900 900 "$ALONE"' | .spec.resourcePolicy.containerPolicies = [{containerName: "*", controlledValues: "RequestsOnly"}]'
  forget_requests
  start_resizer
  eventually prints "1 499m/500m 256Mi/256Mi" sizes_of web
  as_previewed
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
  as_previewed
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
  as_previewed
  eventually says "too thin" ka status
  delete checkpoint/web-app
  add_checkpoint web app 48
  advise web 300 200
  eventually prints "1 300m/- 615Mi/2Gi" sizes_of web
}

@test "a pod that the server refuses holds up no other, and the VPA updater is yielded to" {
  add_deployment web 2
  add_deployment vpa-updater 1
  eventually ready_replicas_are web 2
  eventually ready_replicas_are vpa-updater 1
  deny_resizes "object.metadata.name != '$(pods_of web | head -1)'" frozen
  eventually says frozen kubectl patch pod "$(pods_of web | head -1)" --subresource resize -p '{}'
  advise web 300 400
  start_resizer
  eventually controller_logged "the VPA updater is active"
  prints "2 100m/- 128Mi/-" sizes_of web
  delete deploy/vpa-updater
  eventually prints $'1 100m/- 128Mi/-\n1 300m/- 400Mi/-' sizes_of web
  eventually controller_logged "resize pod.*frozen"
  # The dry run saw past the updater, but could not foresee the refusal.
  PREVIEW=$(grep -v "^$(pods_of web | head -1):" <<<"$PREVIEW")
  as_previewed
}

@test "under constant load, with an HPA on the Deployment, replicas and requests both settle" {
  set_usage web total-cpu=260m memory=400Mi
  add_deployment web 1
  add_hpa web "$CPU_AT_70"
  add_vpa web '.spec.updatePolicy.updateMode = "InPlace"'
  add_checkpoint web app 72
  CONTROLLER=recommender start_controller -n "$NS" --engines vertical --recommender-interval 500ms --strategy vpa
  start_controller -n "$NS" --configmap default/resizer --engines resize --updater-interval 300ms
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

@test "status says why pods far under their target are not due while the bounds are wide" {
  add_deployment web 2 "$(sized 100m 1000m 128Mi 1Gi)"
  eventually ready_replicas_are web 2
  advise web 300 400
  merge vpa/web/status "$(field vpa/web '{status} | .status.recommendation.containerRecommendations[0].lowerBound = {cpu: "10m", memory: "16Mi"}')"
  start_resizer
  eventually says "2 under the target will grow as the bounds close in" ka status deploy/web
}
