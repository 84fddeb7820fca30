# Acting on recommendations from the command line: -o patch, --apply, --undo and --check.
# needs: script:bsdutils

load lib/all
load lib/recommend

setup_file() { cluster_up kcm kubelet metrics; }

setup() {
  use_namespace
  USAGE=$LAB/$NS.csv
}

# With 250m and 400Mi of usage the targets are 296m and 489Mi; with 1 and 1Gi, 1168m and 1182Mi.
from_file() { ka recommend -f "$USAGE" "$@"; }
without_resources() { jq -S '.spec.template | del(.. | .resources?)'; }
rolled_out() {
  field_is "deploy/$1" '[.status.observedGeneration == .metadata.generation, .status.replicas, .status.updatedReplicas,
    .status.readyReplicas]' "[true,$2,$2,$2]"
  prints "$2" field "/api/v1/namespaces/$NS/pods?labelSelector=app%3D$1" '.items | length'
}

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
  assert_json "$(<built.json)" '[.. | .requests?.cpu // empty] == ["296m", "63m", "1168m"]'

  kubectl patch deploy web --patch-file <(from_file deploy/web -o patch)
  kubectl patch cronjob report --patch-file <(from_file cronjob/report -o patch)
  assert_eq "$(kubectl get deploy/web -o json | without_resources)" "$before"
  prints "296m/592m 489Mi/489Mi" resources_of deploy/web
  prints "63m/- 512Mi/-" resources_of deploy/web proxy
  prints "1168m/- 1182Mi/-" resources_of cronjob/report
  prints "" from_file -o patch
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
  assert_matches "$output" 'deployment/web +app +cpu +1 +296m +1 +296m'
  prints "296m/296m 489Mi/-" resources_of deploy/web
  forget_requests
  says "Nothing to change" from_file --apply --yes
  prints "" writes

  run -0 ka recommend deploy/web --undo --dry-run
  assert_matches "$output" 'RESTORED-LIMIT.deployment/web +app +cpu +296m +none +296m +1'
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
  prints "296m/- 489Mi/-" resources_of deploy/web

  kubectl set resources deploy/web --requests cpu=3
  run -1 ka recommend --undo --yes
  assert_contains "$output" "add --force"
  ka recommend --undo --yes --force
  prints "2/- 128Mi/-" resources_of deploy/web
}

@test "a workload that cannot be undone stops no other" {
  for name in api bad web; do add_deployment "$name" 0 "$(sized 100m 1 489Mi -)"; done
  for name in api bad web; do usage_rows "$name" app 1 400Mi; done | write_usage
  says "the cpu limit of container app grows from 1 to 11680m, to keep its ratio" from_file --apply --yes
  kubectl set resources deploy/api --requests cpu=3
  merge deploy/bad '{"metadata": {"annotations": {"kubectl-autoscale.dev/previous-resources": "{"}}}'
  run -1 ka recommend --undo --yes
  assert_matches "$output" "deployment/api is not restored: .* add --force.*deployment/bad is not restored: .* damaged"
  prints "3/11680m 489Mi/-" resources_of deploy/api
  prints "100m/1 489Mi/-" resources_of deploy/web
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
  assert_matches "$output" "api +app +memory +128Mi +512Mi +256Mi +1Gi +the LimitRange's maximum"
  assert_matches "$output" "web +app +cpu +100m +[0-9]+m +400m +[0-9]+m +the room left in the ResourceQuota"
  prints "100m/100m 256Mi/256Mi" resources_of deploy/idle
  eventually rolled_out api 2
  eventually rolled_out web 2
  eventually rolled_out idle 1
}

@test "growth leaves the quota room for an earlier workload's rollout" {
  kubectl create quota room --hard requests.cpu=4
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 0
  add_deployment api 1 "$(sized 1 - 489Mi -)"
  add_deployment web 1 "$(sized 100m - 489Mi -)"
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 1100m
  { usage_rows api app 1500m 400Mi && usage_rows web app 3 400Mi; } | write_usage
  says "the cpu request becomes 526m instead of the recommended 3" from_file -o patch
  run -0 from_file --apply --yes
  eventually rolled_out api 1
  eventually rolled_out web 1
  prints "1737m/- 489Mi/-" resources_of deploy/api
  prints "526m/- 489Mi/-" resources_of deploy/web
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 2263m
  says "Nothing to change" from_file --apply --yes
}

@test "rollouts that the quota cannot take at once are warned of, also for --undo" {
  kubectl create quota room --hard requests.cpu=2500m
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 0
  for name in api web; do add_deployment "$name" 1 "$(sized 1 - 489Mi -)"; done
  eventually field_is resourcequota/room '.status.used["requests.cpu"]' 2
  for name in api web; do usage_rows "$name" app 250m 400Mi; done | write_usage
  says "room for 500m of requests.cpu, but rolling out api, web at once takes up to 592m" from_file --apply --dry-run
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
  prints "1250m/- 489Mi/-" resources_of deploy/web
}

@test "what an HPA targets by utilisation is left alone" {
  add_deployment web 1 "$(sized 1 - 128Mi -)"
  add_hpa web "$CPU_AT_70"
  usage_rows web app 250m 400Mi | write_usage
  says "give it averageValue 700m instead" from_file --apply --yes
  prints "1/- 489Mi/-" resources_of deploy/web
  merge hpa/web '{"spec": {"metrics": [{"type": "Resource",
    "resource": {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "700m"}}}]}}'
  from_file --apply --yes
  prints "296m/- 489Mi/-" resources_of deploy/web
}

@test "thin history shrinks nothing without --force" {
  set_usage web cpu=250m memory=400Mi
  add_deployment web 1 "$(sized 1 - 128Mi -)"
  eventually says "296m" ka recommend
  says "add --force" ka recommend --apply --yes
  prints "1/- 489Mi/-" resources_of deploy/web
  eventually says patched ka recommend --apply --yes --force
  prints "296m/- 489Mi/-" resources_of deploy/web
}

@test "memory stays above an OOM kill, also once the killed pod is gone" {
  add_deployment web 1 "$(sized 296m - 1000Mi 1000Mi)"
  eventually rolled_out web 1
  oom_kill "$(pods_of web)"
  usage_rows web app 250m 400Mi | write_usage
  says "gets 1200Mi of memory, more than its usage shows, since it was OOM-killed with 1000Mi" from_file --apply --yes
  prints "296m/- 1200Mi/1200Mi" resources_of deploy/web
  eventually rolled_out web 1
  says "Nothing to change" from_file --apply --yes --force
}

@test "--check exits with 3 past the tolerance" {
  add_deployment web 0 "$(sized 400m - 489Mi -)"
  usage_rows web app 250m 400Mi | write_usage
  forget_requests
  run -3 from_file --check
  assert_matches "$output" 'deployment/web +app +cpu +400m +296m'
  run -0 from_file --check --tolerance 30%
  run -3 --separate-stderr from_file --check -o json
  assert_json "$output" '.items[0].containerRecommendations[0].proposed.requests == {cpu: "296m", memory: "489Mi"}'
  run -2 from_file --check --tolerance 30
  run -1 ka recommend --check
  assert_contains "$output" "there is no usage to go by"
  prints "" writes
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
  assert_contains "$output" "a Job cannot be changed"
  assert_contains "$output" "you may not list nodes"
  assert_matches "$output" "deployment/api: .*patch"
  prints "1168m/- 1182Mi/-" resources_of deploy/web
}
