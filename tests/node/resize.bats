# The recommender and the resize engine together, on a real kubelet and from its live measurements.

load lib

setup() { use_namespace "resize-$BATS_TEST_NUMBER"; }
teardown() { finish_node_test; }

IN_PLACE='.spec.updatePolicy.updateMode = "InPlace"'
WITH_LIMITS='.spec.resourcePolicy.containerPolicies = [{containerName: "*", controlledValues: "RequestsAndLimits"}]'

start_resizer() { start_controller -n "$NS" --engines vertical,resize "$@"; }

# start_hasty_resizer: one that shrinks on seconds of history, where it would wait for a day. It sees only idle pods.
start_hasty_resizer() {
  eventually pods_are_idle 2
  start_resizer --min-history 0 --startup-time 0 --confidence-interval-{cpu,memory}=1m --recommender-interval 5s
}

# is_cured POD: it holds its memory under a limit that one step has raised, and goes on doing so.
is_cured() {
  local restarts
  eventually pod_logged "$1" "holding 300M"
  eventually app_is "$1" .ready true
  restarts=$(app_status "$1" .restartCount)
  consistently app_is "$1" '[.ready, .restartCount]' "[true,$restarts]" until elapsed 15
  eventually memory_limit_in_force "$1" 301 400
}

# add_crash_loop SCRIPT: sets `pod` to one that has been killed twice at 256Mi, and is down.
add_crash_loop() {
  add_app web 1 "$1" "$(sized 100m - 256Mi 256Mi)"
  eventually says web- pods_of web
  pod=$(pods_of web)
  eventually app_is "$pod" '[.restartCount > 0, .lastState.terminated.reason, .state.running]' '[true,"OOMKilled",null]'
}

@test "a container that needs 300Mi soon after its start, and has 256Mi, is cured in one step" {
  add_crash_loop 'sleep 8; hold 300M inf'
  add_vpa web "$IN_PLACE"
  start_resizer
  is_cured "$pod"
}

@test "a container that needs 300Mi at once, and has 256Mi, is cured in one step" {
  add_crash_loop 'hold 300M inf'
  add_vpa web "$IN_PLACE"
  start_resizer
  is_cured "$pod"
}

@test "a shrink that the kubelet refuses for page cache holds up neither CPU nor the other pod" {
  add_app web 2 'dd if=/dev/zero of=/cache bs=1M count=200 conv=fsync; echo written' "$(sized 500m - 400Mi 400Mi)"
  eventually ready_replicas_are web 2
  for pod in $(pods_of web); do eventually pod_logged "$pod" written; done
  spawn refusals kubectl get pods --watch -o 'jsonpath={.metadata.name} {.status.conditions[*].message}{"\n"}'
  add_vpa web "$IN_PLACE | $WITH_LIMITS"
  start_hasty_resizer
  for pod in $(pods_of web); do eventually logged refusals "^$pod .*cannot decrease memory limits"; done
  only_cpu_fell() {
    for pod in $(pods_of web); do
      cpu_request_in_force "$pod" 10 200
      memory_limit_in_force "$pod" 200 400
      not condition_is "pod/$pod" PodResizeInProgress True
      app_is "$pod" .restartCount 0
    done
  }
  eventually only_cpu_fell
  consistently only_cpu_fell until elapsed 10
  stop refusals
}

@test "a pod that is OOM-killed soon after it was shrunk gets its former size back" {
  add_app web 2 'until [ -e /state/grow ]; do sleep 3; done; hold 300M inf' "$(sized 100m - 512Mi 512Mi)"'
    | .spec.template.spec |= (.volumes = [{name: "state", emptyDir: {}}]
      | .containers[0].volumeMounts = [{name: "state", mountPath: "/state"}])'
  eventually ready_replicas_are web 2
  add_vpa web "$IN_PLACE | $WITH_LIMITS"
  start_hasty_resizer
  pod=$(pods_of web | head -n 1)
  eventually memory_limit_in_force "$pod" 16 64
  kubectl exec "$pod" -- sh -c ': >/state/grow'
  eventually app_is "$pod" '.restartCount > 0' true
  eventually pod_logged "$pod" "holding 300M"
  eventually memory_limit_in_force "$pod" 512 520
}

@test "under follow, the cgroup falls to a quiet hour's forecast and rises with the load" {
  add_app web 2 'until [ -e /busy ]; do sleep 5; done; while :; do :; done' "$(sized 200m 500m 400Mi 512Mi)"
  eventually ready_replicas_are web 2
  # Two days at 250m, which is what any other strategy would ask for, and then a quiet hour.
  add_checkpoint web app 48
  merge checkpoint/web-app "$(jq -n '(now | floor | todate) as $now | {metadata: {annotations: {
    "kubectl-autoscale.dev/forecast": ({last: $now, level: 59, expected: 59, request: 60, hourSum: 0, hourMinutes: 0,
      hours: [range(24) | [2, 0, 250, 270]], errors: {referenceTimestamp: $now, totalWeight: 1, bucketWeights: {"0": 10000}}}
    | tojson)}}}')"
  add_vpa web "$IN_PLACE"' | .metadata.annotations["kubectl-autoscale.dev/strategy"] = "follow"'
  start_resizer --startup-time 0 --recommender-interval 5s
  pod=$(pods_of web | head -n 1)
  eventually cpu_request_in_force "$pod" 40 90
  kubectl exec "$pod" -- sh -c ': >/busy'
  eventually cpu_request_in_force "$pod" 150 600
  app_is "$pod" .restartCount 0
}
