# The rollouts of `recommend --apply`: staging them, taking back one that fails, and --undo.

load lib/all
load lib/recommend

setup_file() { cluster_up kcm kubelet; }

setup() {
  use_namespace
  USAGE=$LAB/$NS.csv
}

# With 250m and 400Mi of usage, a Guaranteed pod of 1 and 1Gi goes to 288m and 460Mi.
LARGE=$(sized 1 1 1Gi 1Gi)
noted() { echo ".spec.template.metadata.annotations[\"standin/$1\"] = \"$2\""; } # an EDIT
use() { for name; do usage_rows "$name" app 250m 400Mi; done | write_usage; }
patched() { field deploy '[.items[] | select(.metadata.annotations["kubectl-autoscale.dev/previous-resources"]).metadata.name] | join(" ")'; }
start_apply() { spawn "$NS" "$BINARY" recommend -f "$USAGE" --apply --yes "$@"; }
ends_with() { eventually has_ended "$NS" && prints "$1" exit_status_of "$NS"; }
pods_with() { # DEPLOYMENT CPU
  field pod '.items[] | select(.metadata.labels.app == "'"$1"'" and .spec.containers[0].resources.requests.cpu == "'"$2"'").metadata.name' | grep .
}
make_ready() { merge "pod/$1" '{"metadata": {"annotations": {"standin/ready-after": "0"}}}'; }

# add_held NAME: a healthy Deployment, whose new pods wait for make_ready.
add_held() {
  add_deployment "$1" 1 "$LARGE | $(noted ready-after never)"
  eventually pods_with "$1" 1
  make_ready "$(pods_with "$1" 1)"
  eventually rolled_out "$1" 1
}

# fail_new_pod DEPLOYMENT STATUS: takes its new pod from the kubelet, and reports this of it.
fail_new_pod() {
  eventually pods_with "$1" 288m
  local pod
  pod=$(pods_with "$1" 288m)
  eventually field_is "pod/$pod" .status.phase Running
  merge "pod/$pod" '{"metadata": {"annotations": {"standin/ignore": "true"}}}'
  merge "pod/$pod/status" "{\"status\": $2}"
}

# bats test_tags=tsan
@test "rollouts take turns, also across an interrupted run, and only the last are not waited for" {
  for name in a b c; do add_held "$name"; done
  add_deployment a-idle 0 "$LARGE"
  add_deployment a-paused 1 "$LARGE"
  eventually rolled_out a-paused 1
  merge deploy/a-paused '{"spec": {"paused": true}}'
  use a a-idle a-paused b c
  start_apply --parallel 2
  eventually pods_with b 288m
  stop "$NS"
  prints "a a-idle a-paused b" patched

  run -1 from_file --apply --yes --parallel 2 --timeout 1s
  assert_contains "$output" "deployment/a has made no progress"
  prints "a a-idle a-paused b" patched

  start_apply --parallel 2
  make_ready "$(pods_with b 288m)"
  ends_with 0
  logged "$NS" "deployment/b rolled out"
  logged "$NS" "Still rolling out, unwatched: deployment/a, deployment/c"
}

@test "a quota makes rollouts take turns" {
  kubectl create quota room --hard pods=3
  eventually field_is resourcequota/room .status.used.pods 0
  for name in a b; do add_held "$name"; done
  eventually field_is resourcequota/room .status.used.pods 2
  use a b
  run -1 from_file --apply --yes --timeout 1s
  prints a patched
}

@test "an OOM kill undoes the workload and stops the run, and that size is not tried again" {
  add_workload StatefulSet a ".spec.replicas = 2 | $LARGE | $(noted needs-memory 600Mi) | $(noted ready-after 2)"
  add_deployment b 1 "$LARGE"
  eventually field_is statefulset/a .status.availableReplicas 2
  use a b
  run -1 from_file --apply --yes --parallel 1
  assert_contains "$output" "container app of its new pod a-1 was OOM-killed"
  prints "1/1 1Gi/1Gi" resources_of statefulset/a
  prints "" patched
  eventually prints "1/1 1Gi/1Gi" resources_of pod/a-1
  says '"memory":"460Mi"' field statefulset/a '.metadata.annotations["kubectl-autoscale.dev/oom-kills"]'
  says "the memory request becomes 742Mi" from_file statefulset/a -o patch
}

@test "a crash loop with no reason is undone and remembered, and a later unschedulable pod of the same run is undone" {
  for name in a b; do add_held "$name"; done
  use a b
  start_apply --wait
  fail_new_pod a '{"containerStatuses": [{"name": "app", "image": "x", "imageID": "x", "ready": false, "restartCount": 1,
    "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 1, "reason": "Error"}}}]}'
  eventually logged "$NS" "deployment/a restored"
  logged "$NS" "is in a crash loop"
  prints "1/1 1Gi/1Gi" resources_of deploy/a
  run -3 from_file deploy/a --check
  assert_matches "$output" "cpu +1 +644m .*was undone.*memory +1Gi +742Mi"

  fail_new_pod b '{"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
    "lastTransitionTime": "2020-01-01T00:00:00Z"}]}'
  ends_with 1
  logged "$NS" "is unschedulable"
  prints "1/1 1Gi/1Gi" resources_of deploy/b
}

@test "--undo by hand remembers the kill too" {
  add_deployment web 1 "$LARGE"
  eventually rolled_out web 1
  use web
  from_file --apply --yes
  eventually rolled_out web 1
  oom_kill "$(pods_of web)"
  ka recommend --undo --yes
  eventually rolled_out web 1
  says "the memory request becomes 742Mi" from_file -o patch
}

@test "an outage needs --force, and the others go on" {
  add_deployment ledger 2 "$LARGE"' | .spec.strategy.type = "Recreate"'
  add_workload StatefulSet db "$LARGE"
  add_workload StatefulSet ring ".spec.replicas = 2 | .spec.updateStrategy.rollingUpdate.partition = 1 | $LARGE"
  add_workload DaemonSet agent "$LARGE"
  eventually rolled_out ledger 2
  eventually field_is statefulset '[.items[].status.availableReplicas]' '[1,2]'
  eventually field_is daemonset/agent .status.numberAvailable 1
  use ledger db ring agent
  run -1 from_file --apply --yes
  assert_matches "$output" "statefulset/db is left alone.*only pod.*deployment/ledger is left alone.*Recreate.*--force"
  prints "1/1 1Gi/1Gi" resources_of deploy/ledger
  prints "288m/288m 460Mi/460Mi" resources_of daemonset/agent
  eventually prints "288m/288m 460Mi/460Mi" resources_of pod/ring-1
  ka recommend daemonset/agent statefulset/ring --undo --yes
  eventually prints "1/1 1Gi/1Gi" resources_of pod/ring-1
  run -0 from_file --apply --yes --force --wait
  for name in deployment/ledger statefulset/db statefulset/ring daemonset/agent; do assert_contains "$output" "$name rolled out"; done
  prints "1/1 1Gi/1Gi" resources_of pod/ring-0
}

@test "--undo returns pods that were resized in place, and tells how to stop their VPA" {
  install_vpa_crds
  add_deployment web 1 "$(sized 1 - 1Gi -)"
  add_vpa web '.spec.updatePolicy.updateMode = "InPlace"'
  eventually rolled_out web 1
  pod=$(pods_of web)
  kubectl patch pod "$pod" --subresource resize -p '{"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "50m"}}}]}}'
  run -0 ka recommend deploy/web --undo --yes
  assert_contains "$output" "kubectl patch -n $NS vpa web"
  prints "1/- 1Gi/-" resources_of "pod/$pod"
  run -1 ka recommend deploy/web --undo --yes
}
