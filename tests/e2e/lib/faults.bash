# A cluster in which all four engines have work, and one controller that must live through fault after fault.
#
# What must never change, in the namespace $NS:
#   web       resized in place, and right for its two days of history, though its use is now far lower
#   api       three replicas, for a load of 30 in Prometheus
#   asleep    at zero, for a load of 0
#   dormant   has history, and no pod
#   managed   has an HPA of ours
# What `ask_for_change` moves back and forth:
#   tuned     its VPA's bounds, which take the vertical and resize engines to reach its pod
#   batch     its fixed count of pods that each fill a node, which takes the horizontal and nodes engines
for part in horizontal nodes recommend; do source "$ROOT/tests/e2e/lib/$part.bash"; done
unset part

MEMORY_CAP=$((256 << 20))
ON_FIRST_NODE='.spec.template.spec.nodeName = "node-1"'
IN_PLACE='.spec.updatePolicy = {updateMode: "InPlace", minReplicas: 1}'
QUICK_SETTINGS=('engines=vertical,horizontal,resize,nodes' recommender-interval=500ms checkpoints-interval=500ms
  checkpoints-gc-interval=2s updater-interval=500ms startup-time=0s stable-window=6s scale-to-zero-grace-period=1s
  target-utilization-percentage=100 scan-interval=200ms scale-down-unneeded-time=0s scale-down-delay-after-add=0s
  scale-down-delay-after-failure=0s node-delete-delay-after-taint=0s initial-node-group-backoff-duration=1s
  max-node-group-backoff-duration=1s)

# start_survivor [FLAG...]: the controller, behind the fault proxy. It outlives the test that starts it.
start_survivor() {
  BATS_TEST_TMPDIR="" start_controller "${QUICK_SETTINGS[@]/#/--}" --request-timeout 2s --server "$FAULT_PROXY" \
    --prometheus-address "$PROMETHEUS_URL" "$@"
}
restart_survivor() { stop_controller && start_survivor "$@"; }

# The sanitizers map far more than they use.
cap_memory() { [[ $VARIANT != static ]] || prlimit --pid "$(pid_of controller)" --data="$MEMORY_CAP"; }

add_query_policy() { add_policy "$1" "{load: {target: 10, query: \"load{app='$1'}\"}}"; } # NAME

add_policies() {
  add_query_policy api
  add_query_policy asleep
  add_policy managed '{minReplicas: 1, maxReplicas: 2}'
  add_policy batch "{minReplicas: $(wanted_step), maxReplicas: $(wanted_step)}"
}

add_vpas() {
  add_vpa web "$IN_PLACE"
  add_vpa tuned "$IN_PLACE | . * $(tuned_bounds)"
  add_vpa dormant
}

build_world() {
  echo 1 >"$LAB/step"
  add_node node-1
  add_group workers 1 1:2
  set_usage web cpu=50m memory=100Mi
  set_usage managed cpu=1m
  set_series 'load{app="api"}' 30
  set_series 'load{app="asleep"}' 0
  add_deployment web 2 "$ON_FIRST_NODE | $(sized 296m - 489Mi -)"
  add_deployment tuned 1 "$ON_FIRST_NODE"
  add_deployment api 3 "$ON_FIRST_NODE"
  add_deployment asleep 0 "$ON_FIRST_NODE"
  add_deployment dormant 0
  add_deployment managed 1 "$ON_FIRST_NODE"
  add_deployment batch 1 '.spec.template.spec |= (.nodeSelector.pool = "workers" | .containers[0].resources.requests.cpu = "3")'
  for name in web tuned dormant; do add_checkpoint "$name" app 48; done
  add_vpas
  add_policies
  eventually ready_replicas_are web 2
  eventually ready_replicas_are api 3
}

wanted_step() { cat "$LAB/step"; }
tuned_bounds() {
  jq -nc --arg cpu "$(wanted_step)00m" '{cpu: $cpu, memory: "128Mi"} as $size
    | {spec: {resourcePolicy: {containerPolicies: [{containerName: "app", minAllowed: $size, maxAllowed: $size}]}}}'
}

ask_for_change() {
  local step=$((3 - $(wanted_step)))
  echo "$step" >"$LAB/step"
  merge vpa/tuned "$(tuned_bounds)"
  merge scalepolicy/batch "{\"spec\": {\"minReplicas\": $step, \"maxReplicas\": $step}}"
}

change_is_made() {
  field_is "$(path_of pod)?labelSelector=app%3Dtuned" '.items[].spec.containers[0].resources.requests.cpu' "$(wanted_step)00m"
  replicas_are batch "$(wanted_step)"
  ready_replicas_are batch "$(wanted_step)"
  size_is workers "$(wanted_step)"
  node_count_is workers "$(wanted_step)"
  no_marks_left
}

# A generation counts every change of a spec, so this shows a wrong action even after it has been undone.
steady_state() {
  field deploy '[.items[].metadata | select(.name | test("^(web|api|asleep|managed)$")) | {name, generation}]'
  field hpa '[.items[].metadata.uid]'
  vertical_state
}
vertical_state() {
  field "$(path_of pod)?labelSelector=app%3Dweb" '[.items[].metadata | {uid, generation}]'
  field vpa/web '.status.recommendation.containerRecommendations[].target'
  field checkpoint '[.items[] | {(.metadata.name): .status.firstSampleStart}]'
}
accept_steady_state() { steady_state >"$LAB/steady"; }

stored_samples() { field checkpoint/web-app .status.totalSamplesCount; }
has_stored_more_than() { assert_between "$(stored_samples)" $(($1 + 1)) 1e9; } # SAMPLES

# recovers: every engine does what was last asked, history grows again, and nothing else has changed.
recovers() {
  eventually change_is_made
  eventually has_stored_more_than "$(stored_samples)"
  eventually field_is scalepolicy '[.items[].status.conditions[] | select(.type | test("Ready|LoadKnown")).status] | unique' \
    '["True"]'
  eventually controller_get /readyz
  controller_get /healthz
  has_stored_more_than "$(<"$LAB/samples")"
  stored_samples >"$LAB/samples"
  assert_eq "$(steady_state)" "$(<"$LAB/steady")"
  none_lost
}

# fault_met REGEX: a request that matches has met a fault since the test began.
fault_met() { grep -aqE -- "$1.* !" "$LAB/proxied" || fail "no fault met $1"; }

# Collections that each engine depends on.
WATCHED=(v1/pods verticalpodautoscalers scalepolicies machines)

all_watches_fail() {
  local plural
  for plural in "${WATCHED[@]}"; do fault_met "GET .*/$plural\?watch"; done
}

# all_ask_after limit|watch COMMAND: a watch that was just being renewed misses an interruption, so this repeats it
# until each has had to list again, or to resume with a brief watch.
all_ask_after() {
  local plural pattern=limit
  [[ $1 == limit ]] || pattern='watch.*timeoutSeconds=1&'
  for plural in "${WATCHED[@]}"; do
    grep -aq "/$plural?$pattern" "$LAB/proxied" || { "$2" && fail "$plural has not asked again"; }
  done
}

# vertical_passes COUNT: waits for that many more.
vertical_passes() {
  local series='seconds_count.*engine="vertical".*step="pass"'
  eventually metric_reaches "$series" $(($(controller_metric "$series") + $1))
}

# cluster_up_backdated COMPONENT...: with certificates that stay valid when a clock is set back by days.
cluster_up_backdated() (
  # shellcheck disable=SC2317 # cluster_up calls it
  openssl() { faketime -f -5d openssl "$@"; }
  cluster_up "$@"
)

# start_on_false_clock: the static binary loads no library, so this is the glibc build. Only its wall clock is false.
start_on_false_clock() {
  set_clock +0
  cat >"$LAB/false-clock" <<END
#!/bin/sh
export FAKETIME_TIMESTAMP_FILE=$LAB/clock FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1
export ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0
exec setarch -R env LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketimeMT.so.1) "$ROOT/build/asan/kubectl-autoscale" "\$@"
END
  chmod +x "$LAB/false-clock"
  BINARY=$LAB/false-clock start_survivor "$@"
}
set_clock() { replace_file "$LAB/clock" <<<"$1"; } # OFFSET-SECONDS, with its sign

clock_is_off_by() { # SECONDS
  local seen
  seen=$(controller_metric 'last_activity.*engine="vertical".*step="pass"')
  assert_between "$seen" $((EPOCHSECONDS + $1 - 60)) $((EPOCHSECONDS + $1 + 60))
}
