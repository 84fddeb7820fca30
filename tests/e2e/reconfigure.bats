# Live reconfiguration. Each test has a controller of its own, whose ConfigMap is "settings" in the test's namespace.

load lib/all
load lib/vertical

setup_file() {
  cluster_up kcm kubelet metrics faults
  ka install --crds-only
}

setup() { use_namespace; }

at_home() { ka "$@" --configmap "$NS/settings"; }
reconfigure() { at_home reconfigure "$@"; }
in_force() { reconfigure "$1" -o json | jq -r '.items[] | "\(.value) \(.source)"'; }
engines() { at_home status -o json | jq -r '[.controller | select(.running).engines[] | select(.lastPass).name] | join(",")'; }
edit() { merge configmap/settings "{\"data\": $1}"; }
rejections() { field event '[.items[] | select(.reason == "FailedToBeLoaded") | "\(.type) \(.count)"] | join(",")'; }

start_at_home() {
  start_controller --configmap "$NS/settings" -n "$NS" --recommender-interval 1h "$@"
  eventually prints vertical,horizontal engines
}

# bats test_tags=tsan
@test "a changed margin shows in the statuses, with no restart and no loss of history" {
  add_checkpoint web app
  add_busy_app web
  start_at_home --recommendation-margin-fraction 0.15
  eventually target_is web "app $STORED_TARGET"
  delete checkpoint/web-app 2>/dev/null || true
  prints "0.15 flag" in_force recommendation-margin-fraction

  run -0 reconfigure recommendation-margin-fraction=1 --wait
  assert_contains "$output" "recommendation-margin-fraction: 0.15 (flag) -> 1"
  assert_contains "$output" "the controller accepted it"
  prints "1 configmap" in_force recommendation-margin-fraction
  eventually target_is web "app 2032m 2154190914"
  reconfigure recommendation-margin-fraction- --wait
  eventually target_is web "app $STORED_TARGET"
  assert_eq "$(controller_log | grep -c "starting the vertical engine")" 1
}

# bats test_tags=tsan
@test "engines start and stop, and the log's format changes" {
  add_busy_app web
  start_at_home
  eventually target_is web "$BUSY_TARGET"
  reconfigure engines=horizontal log-format=json --wait
  eventually prints horizontal engines
  eventually has_samples web-app 2
  assert_json "$(controller_log | tail -n 1)" '.level and .time and .component and .message'
  reconfigure engines=vertical,horizontal,resize,nodes --wait
  eventually prints vertical,horizontal,resize,nodes engines
}

@test "a bad edit keeps the last good settings, warns once, and survives a restart" {
  reconfigure round-cpu-millicores=50
  start_at_home --round-cpu-millicores 10
  controller_logged 'the ConfigMap sets round-cpu-millicores to "50", which wins over the flag'
  edit '{"round-cpu-millicores": "70", "recomender-interval": "1s"}'
  run -1 reconfigure --wait
  assert_contains "$output" 'rejected it, and keeps its last good settings: unknown setting "recomender-interval" (did you mean recommender-interval?)'
  eventually prints "Warning 1" rejections
  field_is event '.items[0].involvedObject | .kind + "/" + .name' ConfigMap/settings
  prints "50 configmap" in_force round-cpu-millicores
  run -3 at_home status --check
  assert_contains "$output" "the ConfigMap was rejected"

  merge configmap/settings '{"metadata": {"labels": {"touched": "yes"}}}'
  run -1 reconfigure --wait
  prints 1 controller_metric 'reconfigurations_total.*rejected'
  stop_controller
  start_at_home
  prints "50 configmap" in_force round-cpu-millicores
  prints 1 controller_metric '^kubectl_autoscale_settings_rejected'

  run -1 reconfigure log-level=debug
  assert_contains "$output" "the ConfigMap holds that already"
  reconfigure recomender-interval- --wait
  prints "70 configmap" in_force round-cpu-millicores
  at_home status --check
  stop_controller
  prints "Warning 1" rejections
}

@test "with nothing stored, a bad or unreadable ConfigMap at start ends the run with its cause" {
  create configmap '{"metadata": {"name": "settings"}, "data": {"prometheus-address": "http://elsewhere.example"}}'
  run -1 at_home run --address ""
  assert_contains "$output" "ConfigMap $NS/settings: prometheus-address cannot be set in the ConfigMap"
  run -3 at_home status --check
  assert_contains "$output" "the ConfigMap $NS/settings is bad"
  add_fault 500 match=configmaps
  run -1 at_home run --address "" --server "$FAULT_PROXY"
  assert_contains "$output" "cannot get configmaps"
}

@test "an edit that alters no setting does nothing, and one for the next start says so" {
  start_at_home
  before=$(passes)
  reconfigure _why="just a note" recommender-interval=60m --wait
  run -0 reconfigure storage=checkpoint --wait
  prints 0 controller_metric 'reconfigurations_total.*accepted'
  assert_between "$(passes)" "$before" $((before + 1))

  run -0 reconfigure cpu-histogram-decay-half-life=1h --wait
  assert_contains "$output" "takes effect when the controller restarts"
  controller_logged 'cpu-histogram-decay-half-life can change only at start; it stays "24h"'
  says 'becomes "1h" at the next start' reconfigure cpu-histogram-decay-half-life
  stop_controller
  start_at_home
  prints "1h configmap" in_force cpu-histogram-decay-half-life
}

@test "a deleted ConfigMap leaves its settings in force, also after a restart and in the next edit" {
  reconfigure round-cpu-millicores=50
  start_at_home
  delete configmap/settings
  eventually controller_logged "was deleted; its last good settings stay in force"
  stop_controller
  start_at_home
  prints "50 configmap" in_force round-cpu-millicores
  reconfigure log-level=warning --wait
  field_is configmap/settings .data '{"log-level":"warning","round-cpu-millicores":"50"}'
}

@test "reconfigure validates first, takes files, and writes nothing in a dry run" {
  run -1 reconfigure target-cpu-percentile=90
  assert_contains "$output" 'target-cpu-percentile: "90" is not a number from 0 to 1; nothing was changed'
  run -2 reconfigure stable-windo
  assert_contains "$output" "did you mean stable-window=VALUE?"
  for mode in client server; do
    run -0 --separate-stderr reconfigure log-level=debug "--dry-run=$mode"
    assert_eq "$output" "log-level: info (default) -> debug"
  done
  is_gone configmap/settings

  reconfigure log-level=debug storage=checkpoint
  printf '\xef\xbb\xbfengines: [vertical]\r\nlog-level: error\r\n' | reconfigure -f -
  field_is configmap/settings .data '{"engines":"vertical","log-level":"error","storage":"checkpoint"}'
  reconfigure -f <(echo "LOG_LEVEL=info") --replace
  field_is configmap/settings .data '{"log-level":"info"}'
  run -1 reconfigure log-level=error --wait --timeout 100ms
  assert_contains "$output" "the change is saved, but no controller is running"
  ka reconfigure --configmap "new-$NS/settings" log-level=error
  NS=new-$NS exists configmap/settings
}

# edit_meanwhile THEIRS OURS: their edit lands between our reading and our writing.
edit_meanwhile() {
  clear_faults
  add_fault hold 'match=GET .*settings-status' times=1
  spawn editor "$BINARY" reconfigure --server "$FAULT_PROXY" --configmap "$NS/settings" "$2"
  eventually fault_fired
  edit "$1"
  clear_faults
  eventually has_ended editor
}

@test "a concurrent edit is never overwritten" {
  reconfigure log-level=info
  edit_meanwhile '{"round-cpu-millicores": "5"}' log-level=error
  prints 0 exit_status_of editor
  field_is configmap/settings .data '{"log-level":"error","round-cpu-millicores":"5"}'
  edit_meanwhile '{"log-level": "debug"}' log-level=warning
  prints 1 exit_status_of editor
  logged editor 'someone changed log-level to "debug" just now'
  field_is configmap/settings '.data["log-level"]' debug
}

@test "--wait tells a later edit from its own" {
  reconfigure log-level=info
  start_at_home
  add_fault hold 'match=PATCH .*settings' times=1
  spawn editor "$BINARY" reconfigure --server "$FAULT_PROXY" --configmap "$NS/settings" log-level=error --wait
  eventually field_is configmap/settings '.data["log-level"]' error
  reconfigure log-level=warning --wait
  clear_faults
  eventually has_ended editor
  prints 1 exit_status_of editor
  logged editor "a later edit replaced this one"
}
