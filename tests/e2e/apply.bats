# Acting on recommendations from the command line: -o patch, --apply, --undo and --check.
# needs: script:bsdutils

load lib/all
load lib/recommend

setup_file() { cluster_up kcm kubelet metrics; }

setup() {
  use_namespace
  USAGE=$LAB/$NS.csv
}

# With 250m and 400Mi of usage the targets are 267m and 432Mi; with 1 and 1Gi, 1051m and 1106Mi.
without_resources() { jq -S '.spec.template | del(.. | .resources?)'; }

@test "patches go through kustomize and kubectl patch, and change only resources" {
  add_deployment web 1 "$(sized 1 2 1Gi 1Gi) | $WITH_SIDECAR"' | .spec.template.spec.containers |=
    [{name: "logs", image: "images.example/logs:1", resources: {limits: {"ephemeral-storage": "1Gi"}}}] + .'
  add_workload CronJob report
  { usage_rows web app 250m 400Mi && usage_rows web proxy 50m 400Mi && usage_rows report app 1 1Gi; } | write_usage
  cd "$BATS_TEST_TMPDIR"
  kubectl get deploy/web cronjob/report -o json | jq '.items[] |= del(.status)' >base.json
  before=$(kubectl get deploy/web -o json | without_resources)
  from_file -o patch >sizes.yaml
  printf '%s\n' 'resources: [base.json]' 'patches: [{path: sizes.yaml}]' >kustomization.yaml
  kubectl kustomize . | kubectl create --dry-run=client -f - -o json | jq -s . >built.json
  assert_eq "$(jq '.[] | select(.kind == "Deployment")' built.json | without_resources)" "$before"
  assert_json "$(<built.json)" '[.. | .requests?.cpu // empty] == ["267m", "56m", "1051m"]'

  kubectl patch deploy web --patch-file <(from_file deploy/web -o patch)
  kubectl patch cronjob report --patch-file <(from_file cronjob/report -o patch)
  assert_eq "$(kubectl get deploy/web -o json | without_resources)" "$before"
  prints "267m/2 432Mi/1Gi" resources_of deploy/web
  prints "56m/- 432Mi/-" resources_of deploy/web proxy
  prints "1051m/- 1106Mi/-" resources_of cronjob/report
  prints "$(<sizes.yaml)" from_file -o patch
}

@test "a custom kind is in scope, and its patches, --apply and --undo change only resources" {
  cd "$BATS_TEST_TMPDIR"
  jq -n '{type: "object", "x-kubernetes-preserve-unknown-fields": true} as $any
    | ({type: "array", items: ($any + {required: ["name"], properties: {name: {type: "string"}}})}
      | reduce ("containers", "spec", "template", "spec") as $key (.; $any + {properties: {($key): .}})) as $schema
    | {apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "rollouts.argoproj.io"},
       spec: {group: "argoproj.io", scope: "Namespaced", names: {kind: "Rollout", plural: "rollouts"},
         versions: [{name: "v1alpha1", served: true, storage: true, schema: {openAPIV3Schema: $schema},
           subresources: {scale: {specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas"}}}]}}' >crd.json
  apply_crds crd.json
  add_deployment api 0
  field deploy/api '{apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", metadata: {name: "web"},
    spec: (.spec | {replicas, selector, template})} | .spec.template.spec.containers |= [{name: "logs", image: "l"}] + .' >web.json
  field deploy/api '{apiVersion, kind, metadata: {name: "api"}, spec}' >api.json
  kubectl create -f web.json
  { usage_rows api app 1 1Gi && usage_rows web app 250m 400Mi; } | write_usage
  local web=/apis/argoproj.io/v1alpha1/namespaces/$NS/rollouts/web rest
  rest=$(without_resources <web.json)

  from_file -o patch --no-namespace >sizes.yaml
  printf '%s\n' 'resources: [api.json, web.json]' 'patches: [{path: sizes.yaml}]' >kustomization.yaml
  kubectl kustomize . | kubectl create --dry-run=client -f - -o json | jq -s . >built.json
  assert_eq "$(jq '.[] | select(.kind == "Rollout")' built.json | without_resources)" "$rest"
  assert_json "$(<built.json)" '[.. | .requests?.cpu // empty] | sort == ["1051m", "267m"]'
  run -1 kubectl patch rollout web --type merge --patch-file <(from_file rollouts -o patch)

  says "rollout.argoproj.io/web patched" from_file --apply --yes
  prints "267m/- 432Mi/-" resources_of "$web"
  assert_eq "$(field "$web" . | without_resources)" "$rest"
  ka recommend --undo --yes
  assert_eq "$(field "$web" . | jq -S .spec)" "$(jq -S .spec web.json)"

  from_file rollout/web -o patch >alone.yaml
  kubectl patch rollout web --type json --patch-file alone.yaml
  prints "267m/- 432Mi/-" resources_of "$web"
  assert_eq "$(field "$web" . | without_resources)" "$rest"
  prints "$(<alone.yaml)" from_file rollout/web -o patch
}

@test "--apply asks, writes once, and --undo restores" {
  add_deployment web 1 "$(sized - 1 128M -)"
  usage_rows web app 250m 400Mi | write_usage
  run -2 from_file --apply
  assert_contains "$output" "add --yes"
  run -0 from_file --apply --dry-run=server
  assert_contains "$output" "deployment.apps/web patched (server dry run)"
  run -1 script -qec "$BINARY recommend -f $USAGE --apply" /dev/null <<<n
  prints "-/1 128M/-" resources_of deploy/web

  run -0 env NO_COLOR=1 script -qec "$BINARY recommend -f $USAGE --apply" /dev/null <<<y
  assert_matches "$output" 'deployment/web +app +cpu +1 +267m +1 +1'
  prints "267m/1 432Mi/-" resources_of deploy/web
  forget_requests
  says "Nothing to change" from_file --apply --yes
  prints "" writes

  run -0 ka recommend deploy/web --undo --dry-run
  assert_matches "$output" 'RESTORED-LIMIT.deployment/web +app +cpu +267m +none +1 +1'
  says "deployment.apps/web restored" ka recommend deploy/web --undo --yes
  prints "-/1 128M/-" resources_of deploy/web
  run -1 ka recommend deploy/web --undo --yes
  assert_contains "$output" "nothing to undo"
}

@test "neither --apply nor --undo overwrites a change that it has not seen" {
  add_deployment web 1
  mkfifo "$BATS_TEST_TMPDIR/rows"
  # The workload is read before the file is opened, so whatever happens while that is open is a race lost.
  race() {
    ka recommend -f "$BATS_TEST_TMPDIR/rows" --apply --yes &
    { "$@" >&2 && cat "$USAGE"; } >"$BATS_TEST_TMPDIR/rows"
    wait $!
  }
  usage_rows web app 250m 400Mi | write_usage
  run -1 race kubectl set resources deploy/web --requests cpu=2
  assert_contains "$output" "has changed since it was read"
  prints "2/- 128Mi/-" resources_of deploy/web
  run -0 race kubectl scale deploy/web --replicas 2
  prints "267m/- 432Mi/-" resources_of deploy/web

  kubectl set resources deploy/web --requests cpu=3
  run -1 ka recommend --undo --yes
  assert_contains "$output" "add --force"
  ka recommend --undo --yes --force
  prints "2/- 128Mi/-" resources_of deploy/web
}

@test "a workload that cannot be undone stops no other" {
  for name in api bad web; do add_deployment "$name" 0 "$(sized 100m 1 432Mi -)"; done
  for name in api bad web; do usage_rows "$name" app 1 400Mi; done | write_usage
  says "the cpu limit of container app grows from 1 to 10510m, to keep its ratio" from_file --limits ratio --apply --yes
  kubectl set resources deploy/api --requests cpu=3
  merge deploy/bad '{"metadata": {"annotations": {"kubectl-autoscale.dev/previous-resources": "{"}}}'
  run -1 ka recommend --undo --yes
  assert_matches "$output" "deployment/api is not restored: .* add --force.*deployment/bad is not restored: .* damaged"
  prints "3/10510m 432Mi/-" resources_of deploy/api
  prints "100m/1 432Mi/-" resources_of deploy/web
}

@test "under a LimitRange and a quota, the pods of applied templates are admitted" {
  kubectl create quota room --hard requests.cpu=4,limits.memory=6Gi
  create limitrange '{"metadata": {"name": "sizes"}, "spec": {"limits": [{"type": "Container", "min": {"cpu": "100m"},
    "max": {"memory": "1Gi"}, "default": {"cpu": "400m", "memory": "256Mi"}, "maxLimitRequestRatio": {"cpu": "4"}}]}}'
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 0
  add_deployment api 2
  add_deployment web 2
  add_deployment idle 1 "$(sized 400m 400m 256Mi 256Mi)"
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 800m
  { usage_rows api app 1 1Gi && usage_rows web app 1 1Gi && usage_rows idle app 1m 1Mi; } | write_usage
  run -0 from_file --apply --yes
  assert_matches "$output" "api +app +memory +128Mi +1Gi +256Mi +1Gi +the LimitRange's maximum"
  assert_matches "$output" "web +app +cpu +100m +[0-9]+m +400m +[0-9]+m +the room left in the ResourceQuota"
  prints "100m/100m 16Mi/16Mi" resources_of deploy/idle
  eventually rolled_out api 2
  eventually rolled_out web 2
  eventually rolled_out idle 1
}

@test "growth leaves the quota room for an earlier workload's rollout" {
  kubectl create quota room --hard requests.cpu=4
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 0
  add_deployment api 1 "$(sized 1 - 432Mi -)"
  add_deployment web 1 "$(sized 100m - 432Mi -)"
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 1100m
  { usage_rows api app 1500m 400Mi && usage_rows web app 3 400Mi; } | write_usage
  says "the cpu request becomes 874m instead of the recommended 3" from_file -o patch
  run -0 from_file --apply --yes
  eventually rolled_out api 1
  eventually rolled_out web 1
  prints "1563m/- 432Mi/-" resources_of deploy/api
  prints "874m/- 432Mi/-" resources_of deploy/web
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 2437m
  says "Nothing to change" from_file --apply --yes
}

@test "a patch warns of rollouts that the quota cannot take at once, and --undo of one that may not fit at all" {
  kubectl create quota room --hard requests.cpu=2500m
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 0
  for name in api web; do add_deployment "$name" 1 "$(sized 1 - 432Mi -)"; done
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 2
  for name in api web; do usage_rows "$name" app 250m 400Mi; done | write_usage
  says "room for 500m of requests.cpu, but rolling out api, web at once takes up to 534m" from_file -o patch
  not says ResourceQuota from_file deploy/web --apply --yes
  merge resourcequota/room '{"spec": {"hard": {"requests.cpu": "2"}}}'
  says "web may not finish rolling out" ka recommend --undo --dry-run
}

@test "the pod fits the largest node that it may use, with its sidecar and overhead" {
  add_node small 2 4Gi '.metadata.labels.pool = "small"'
  add_node reserved 32 64Gi '.metadata.labels.pool = "small" | .spec.taints = [{key: "gpu", effect: "NoSchedule"}]'
  create /apis/node.k8s.io/v1/runtimeclasses '{"metadata": {"name": "vm"}, "handler": "vm", "overhead": {"podFixed": {"cpu": "250m"}}}'
  add_deployment web 0 "$WITH_SIDECAR"' | .spec.template.spec += {nodeSelector: {pool: "small"}, runtimeClassName: "vm"}'
  usage_rows web app 8 400Mi | write_usage
  says "the pod must fit a node" from_file --apply --yes
  prints "1250m/- 432Mi/-" resources_of deploy/web
}

@test "a pod fits beside DaemonSets and static pods, and a DaemonSet grows only into free room" {
  add_node edge 4 8Gi '.metadata.labels.pool = "edge"'
  local on_edge='.spec.template.spec.nodeSelector.pool = "edge"'
  add_workload DaemonSet agent "$on_edge | $(sized 1 - 432Mi -)"
  create pod '{"metadata": {"name": "proxy", "annotations": {"kubernetes.io/config.mirror": "x"}}, "spec": {"nodeName": "edge",
    "containers": [{"name": "app", "image": "x", "resources": {"requests": {"cpu": "500m"}}}]}}'
  add_deployment web 0 "$on_edge | $(sized 2 - 432Mi -)"
  { usage_rows web app 8 400Mi && usage_rows agent app 250m 400Mi; } | write_usage
  says "cpu request becomes 2500m" from_file deploy/web -o patch
  says "cpu request becomes 3233m" from_file -o patch
  usage_rows agent app 8 400Mi | write_usage
  says "cpu request becomes 1500m" from_file -o patch
}

@test "the report notes what holds a target back, counts only real changes, and needs no further permission" {
  create limitrange '{"metadata": {"name": "sizes"}, "spec": {"limits": [{"type": "Container", "min": {"cpu": "200m"}}]}}'
  set_usage web cpu=10m memory=400Mi
  add_deployment web 2 "$(sized 1 - 432Mi -)"
  eventually says "cpu held at 200m by the LimitRange" ka recommend --min-history=0
  eventually says "Total for 2 pods: CPU 1600m to free, 0 to add; memory 0 to free, 0 to add. The rules hold back" \
    ka recommend --min-history=0
  says "CPU 0 to free" ka recommend
  run -0 --separate-stderr ka recommend --min-history=0 -o json
  assert_json "$output" '.items[0].containerRecommendations[0].proposed.boundBy.cpu == "limitrange-min"'
  run -1 ka recommend --check
  assert_contains "$output" "from the metrics API alone"

  as_user dev --verb get,list --resource deployments,replicasets,pods,pods.metrics.k8s.io
  eventually says deployment/web ka recommend deploy/web --as dev
  run -0 ka recommend deploy/web --as dev
  assert_lacks "$output" "nodes"
}

@test "what an HPA targets by utilisation is left alone" {
  add_deployment web 1 "$(sized 1 - 128Mi -)"
  add_hpa web "$CPU_AT_70"
  usage_rows web app 250m 400Mi | write_usage
  says "give it averageValue 700m instead" from_file --apply --yes
  prints "1/- 432Mi/-" resources_of deploy/web
  merge hpa/web '{"spec": {"metrics": [{"type": "Resource",
    "resource": {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "700m"}}}]}}'
  from_file --apply --yes
  prints "267m/- 432Mi/-" resources_of deploy/web
}

@test "so is what a policy with no HPA targets by utilisation" {
  apply_crds "$ROOT/pkg/horizontal/crd.json"
  add_deployment web 1 "$(sized 1 - 128Mi -)"
  create scalepolicy '{"apiVersion": "kubectl-autoscale.dev/v1alpha1", "kind": "ScalePolicy", "metadata": {"name": "web"},
    "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 5, "cpu": "70%",
      "load": {"target": 10, "query": "up"}}}'
  usage_rows web app 250m 400Mi | write_usage
  says "ScalePolicy web targets 70% of the request" from_file --apply --yes
  prints "1/- 432Mi/-" resources_of deploy/web
  kubectl create rolebinding editor --clusterrole edit --user dev
  eventually kubectl auth can-i patch deploy/web --as dev
  eventually says "you may not list scalepolicies" from_file --apply --dry-run --as dev
  merge scalepolicy/web '{"spec": {"cpu": "700m"}}'
  from_file --apply --yes
  prints "267m/- 432Mi/-" resources_of deploy/web
}

@test "thin history shrinks nothing without --force" {
  set_usage web cpu=250m memory=400Mi
  add_deployment web 1 "$(sized 1 - 128Mi -)"
  eventually says "267m" ka recommend
  says "add --min-history=0" ka recommend --apply --yes
  eventually says "267m" ka recommend --min-history=0 -o patch
  prints "1/- 432Mi/-" resources_of deploy/web
  eventually says patched ka recommend --apply --yes --force
  prints "267m/- 432Mi/-" resources_of deploy/web
}

@test "memory stays above an OOM kill, also once the killed pod is gone" {
  add_deployment web 1 "$(sized 267m - 1000Mi 1000Mi)"
  eventually rolled_out web 1
  oom_kill "$(pods_of web)"
  usage_rows web app 250m 400Mi | write_usage
  says "gets 1200Mi of memory, more than its usage shows, since it was OOM-killed with 1000Mi" from_file --apply --yes
  prints "267m/- 1200Mi/1200Mi" resources_of deploy/web
  eventually rolled_out web 1
  says "Nothing to change" from_file --apply --yes --force
}

@test "--check exits with 3 past the tolerance, and with 1 if it cannot judge" {
  add_deployment web 0 "$(sized 400m - 432Mi -)"
  usage_rows web app 250m 400Mi | write_usage
  forget_requests
  run -3 from_file --check
  assert_matches "$output" 'deployment/web +app +cpu +400m +267m'
  run -0 from_file --check --tolerance 35%
  run -3 --separate-stderr from_file --check -o json
  assert_json "$output" '.items[0].containerRecommendations[0].proposed.requests == {cpu: "267m", memory: "432Mi"}'
  run -2 from_file --check --tolerance 30
  run -1 ka recommend --check
  assert_contains "$output" "there is no usage to go by"
  prints "" writes

  add_deployment api 1
  eventually rolled_out api 1
  run -0 from_file --check --tolerance 35%
  merge "pod/$(pods_of api)" '{"metadata": {"annotations": {"standin/ignore": "true"}}}'
  merge "pod/$(pods_of api)/status" '{"status": {"startTime": "2020-01-01T00:00:00Z"}}'
  run -1 from_file --check --tolerance 35%
  assert_matches "$output" "cannot judge 1 running workload.*deployment/api"
}

@test "GitOps is warned of, a Job is left alone, and a refusal stops no other workload" {
  add_deployment web 0 '.metadata.annotations["argocd.argoproj.io/tracking-id"] = "shop"'
  add_deployment api 0
  add_workload Job once '.spec.suspend = true'
  { usage_rows web app 1 1Gi && usage_rows api app 1 1Gi && usage_rows once app 1 1Gi; } | write_usage
  kubectl create rolebinding reader --clusterrole view --user dev
  as_user dev --verb patch --resource deployments --resource-name web
  eventually kubectl auth can-i list limitranges --as dev
  eventually kubectl auth can-i patch deploy/web --as dev
  run -1 from_file --apply --yes --as dev
  assert_contains "$output" "deployment/web is managed by Argo CD"
  assert_contains "$output" "--manifests PATH --write"
  assert_contains "$output" "a Job cannot be changed"
  assert_contains "$output" "you may not list nodes"
  assert_matches "$output" "deployment/api: .*patch"
  prints "1051m/- 1106Mi/-" resources_of deploy/web
}
