# `recommend --apply`, from what Prometheus has scraped of a real cAdvisor.

load lib

# Prometheus starts once the start-up peaks are over, so that no scrape of the working set can have met one.
setup_file() {
  use_namespace apply
  add_app guaranteed 1 'hold 300M 2; echo started' "$(sized 500m 500m 512Mi 512Mi)"
  add_app burstable 1 'hold 300M 2; echo started' "$(sized 100m - 512Mi 512Mi)"
  add_app throttled 1 'echo started; while :; do timeout 1 sh -c "while :; do :; done"; sleep 3; done' \
    "$(sized 200m 200m 256Mi 256Mi)"
  for name in guaranteed burstable throttled; do
    eventually ready_replicas_are "$name" 1
    eventually pod_logged "$(pods_of "$name")" started
  done
  eventually pods_are_idle 3
  cadvisor_up
  eventually prints 3 promql "count($(series container_cpu_usage_seconds_total) offset 2m)"
  assert_between "$(promql "max(max_over_time($(series container_memory_working_set_bytes)[1h]))")" 1 $((32 << 20))
}

teardown_file() {
  stop prometheus
  clear_node
}

series() { echo "$1{namespace=\"$NS\",container=\"app\",pod=~\"${2:-}.*\"}"; } # METRIC [POD-PREFIX]

# apply_to NAME: applies the advice, and waits until the pod that it was drawn from has been replaced.
apply_to() {
  local former
  former=$(pods_of "$1")
  ka recommend "deploy/$1" --prometheus "$PROMETHEUS_URL" --min-history 0 --apply --yes
  field_is "deploy/$1" .metadata.generation 2
  eventually is_gone "pod/$former"
}

memory_of() { resources_of "deploy/$1" | sed 's/.* //; s/Mi//g'; } # NAME: prints "REQUEST/LIMIT" in MiB

starts_unharmed() { # NAME
  local pod
  pod=$(pods_of "$1")
  consistently app_is "$pod" '[.restartCount, .state.terminated]' '[0,null]' until pod_logged "$pod" started
  pod_logged "$pod" "holding 300M"
}

@test "a Guaranteed container is shrunk no further than its start-up peak allows" {
  apply_to guaranteed
  starts_unharmed guaranteed
  memory_limit_in_force "$(pods_of guaranteed)" 320 400
  field_is "pod/$(pods_of guaranteed)" .status.qosClass Guaranteed
}

@test "a Burstable container with a start-up peak requests less, and keeps its limit" {
  apply_to burstable
  starts_unharmed burstable
  assert_matches "$(memory_of burstable)" '^[0-9]{2}/512$'
  memory_limit_in_force "$(pods_of burstable)" 512 512
}

@test "a throttled container keeps its CPU, though on average it uses less than half" {
  assert_between "$(promql "rate($(series container_cpu_usage_seconds_total throttled)[90s])")" 0.01 0.1
  apply_to throttled
  assert_matches "$(resources_of deploy/throttled)" '^200m/200m '
  prints "20000 100000" cgroup_of "$(pods_of throttled)" cpu.max
}
