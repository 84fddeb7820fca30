# The command `scale`, with no controller running.
load lib/all
load lib/horizontal

setup_file() { cluster_up kcm kubelet; }
setup() { use_namespace; }

@test "--simulate gives Knative's answers to every trace, tick for tick" {
  local policy flags count=0
  for policy in "$CASES"/kpa/*.json; do
    mapfile -t flags < <(jq -r '.policy | "--target=\(.target)", "--target-utilization-percentage=\(.utilizationPercent)",
      "--stable-window=\(.stableWindowSeconds)s", "--panic-window-percentage=\(.panicWindowPercent)",
      "--panic-threshold-percentage=\(.panicThresholdPercent)", "--max-scale-up-rate=\(.maxScaleUpRate)",
      "--max-scale-down-rate=\(.maxScaleDownRate)", "--scale-down-delay=\(.scaleDownDelaySeconds)s",
      "--activation-scale=\(.activationScale)"' "$policy")
    KUBECONFIG=/nonexistent ka scale --simulate -f "${policy%.json}.csv" "${flags[@]}" -o csv >"$BATS_TEST_TMPDIR/got"
    awk -F, -v OFS=, '$7 != "" { print $1, $4, $5, $6, $7 }' "${policy%.json}.csv" | diff - "$BATS_TEST_TMPDIR/got"
    count=$((count + 1))
  done
  assert_eq "$count" 14
}

@test "--simulate models start-up time, reads an export with long steps, and draws" {
  local trace=$BATS_TEST_TMPDIR/trace.csv
  { echo time,value && seq 0 15 600 | awk '{ print 1767225600 + $1 "," ($1 < 150 ? 70 : $1 < 300 ? 700 : 0) }'; } >"$trace"
  run -0 ka scale --simulate -f "$trace" --target 10 -o csv
  assert_contains "$output" $'\n100,70.000000,70.000000,0,10\n'
  assert_eq "${lines[-1]}" 600,0.000000,0.000000,0,0
  run -0 ka scale --simulate -f - --target 10 --max 40 -o json <"$trace"
  assert_json "$output" '.mostPods == 40 and .shortSeconds == 150 and .zeroSeconds > 0'
  run -0 ka scale --simulate -f "$trace" --target 10 --startup-time 30s -o wide
  assert_matches "$output" '█.*capacity of the ready pods.*Pod-hours.*Short of capacity  3[0-9]s'
}

@test "--simulate names what is wrong with a trace" {
  simulate() { printf '%b' "$1" | ka scale --simulate -f - --target 1; }
  run -1 simulate 'second,load\n0,1\n'
  assert_contains "$output" value
  run -1 simulate 'second,value\n0,1\n1,-4\n'
  assert_contains "$output" 'line 3: value -4 is not a load'
  run -1 simulate 'second,value\n0,1\n0,2\n'
  assert_contains "$output" 'lines 2 and 3 have the same time'
  run -1 simulate 'second,value\n0,\n'
  assert_contains "$output" 'no row has a value'
  run -1 simulate 'Time,web,api\n0,1,2\n'
  assert_contains "$output" 'of several series, export their sum'
  run -1 simulate 'time,value\n46024.127778,1\n46024.127951,2\n46024.128125,2\n'
  assert_contains "$output" "line 2: the times look like a spreadsheet's serial dates"
  run -1 simulate 'time,value\n2026-01-02 03:04,1\n2026-01-02 03:04,2\n2026-01-02 03:05,2\n'
  assert_contains "$output" 'if a spreadsheet cut them off'
}

@test "--simulate reads exports by their own headers, and sums up the policy's pods beside the recorded ones" {
  local header rows='2026-01-02 03:04:00,70\n2026-01-02 03:04:59,70\n'
  for header in timestamp,value 'sep=,\n"Time","sum(rate(a{b=""c"",d=""e""}[1m]))"'; do
    run -0 ka scale --simulate -f <(printf '%b' "$header\n$rows") --target 10 -o json
    assert_json "$output" '.seconds == 60 and .mostPods == 10'
  done
  run -0 ka scale --simulate -f <(echo second,value,ready && seq -f %g,70,20 0 3599) --target 10 --max 5
  assert_matches "$output" 'up to 5, 5.0 on average.*Short of capacity +1h .*As recorded +20.00 pod-hours and 0s short'
  assert_lacks "$output" warning
  says 'remove that column' ka scale --simulate -f <(echo second,value,ready && seq -f %g,70,20 0 15 600) --target 10
}

@test "--simulate follows schedules by the trace's dates, on a system with no time zone files" {
  local trace=$BATS_TEST_TMPDIR/trace.csv
  # The night in which Berlin's clocks go forward is seven hours long.
  printf '%s\n' time,value 2027-03-27T20:00:00Z,10 2027-03-28T07:59:59Z,10 >"$trace"
  run -0 unshare -m sh -c 'mount -t tmpfs none /usr/share/zoneinfo && exec "$@"' - "$BINARY" scale --simulate -f "$trace" \
    --target 100 -o json --schedule '22:00-06:00 Europe/Berlin max=0' --schedule 'Sun 08:00-09:00 Europe/Berlin min=5'
  assert_json "$output" '.zeroSeconds == 7 * 3600 and .mostPods == 5 and (.podHours - 9 | fabs) < 0.01'
  run -2 ka scale --simulate -f <(printf '%s\n' second,value 0,1) --target 1 --schedule 'UTC min=1'
  assert_contains "$output" 'needs a trace with dates'
}

@test "--replicas needs no CRD, and a policy names the command that installs it" {
  add_deployment web 1
  forget_requests
  run -0 ka scale deploy/web --replicas 3
  assert_eq "$output" 'deployment.apps/web scaled to 3'
  eventually prints 'patch list list' eval "requests | cut -d ' ' -f 1 | xargs"
  run -1 ka scale deploy web --replicas 5 --current-replicas 2
  assert_contains "$output" 'it has 3 replicas, not the 2 expected'
  ka scale deploy/web --replicas 9 --dry-run=client
  ka scale deploy/web --replicas 9 --dry-run=server
  replicas_are web 3
  ka scale deploy/web --replicas 4 --current-replicas 3 --wait
  ready_replicas_are web 4
  run -1 ka scale deploy/web --max 5
  assert_contains "$output" 'install --crds-only'
  install_policy_crd
}

@test "--wait gives up at its timeout" {
  add_deployment web 0 '.spec.template.metadata.annotations["standin/ready-after"] = "never"'
  run -1 ka scale deploy/web --wake --wait --timeout 300ms
  assert_contains "$output" '0 ready, after 0.3s'
}

@test "several workloads come from arguments, a selector or standard input, and one failure stops nothing" {
  add_deployment a 0 '.metadata.labels.tier = "batch"'
  add_deployment b 0
  run -1 --separate-stderr ka scale deploy/a deploy/missing daemonset/x deploy/b --replicas 2 -o name
  assert_eq "$output" $'deployment.apps/a\ndeployment.apps/b'
  # shellcheck disable=SC2154
  assert_matches "$stderr" 'DaemonSet has no /scale.*deployment/missing: not found in namespace'
  ka scale -l tier=batch --replicas 1
  replicas_are a 1
  replicas_are b 2
  run -2 ka scale deploy --replicas 0
  ka scale - --replicas 0 <<<$'deployment.apps/a\ndeployment.apps/b'
  replicas_are b 0
}

@test "a custom resource is scaled through its /scale" {
  install_policy_crd
  add_widget_crd
  add_widget w
  ka scale widget/w --replicas 4
  field_is "$(widgets)/w" .spec.size 4
  ka scale widget/w --min 2 --max 2
  field_is "$(widgets)/w" .spec.size 2
}

@test "flags left out keep their values, and those of another kind change the kind" {
  install_policy_crd
  add_deployment web 1
  run -0 --separate-stderr ka scale deploy/web --min 2 --max 9 --target 5 --query q --stable-window 20s
  assert_eq "$output" 'scalepolicy.kubectl-autoscale.dev/web created: 2 to 9 replicas on load (target 5)'
  assert_contains "$stderr" 'no controller is running'
  replicas_are web 2
  ka scale deploy/web --scrape http/stats --metric busy --rate
  field_is scalepolicy/web .spec.load \
    '{"scrape":{"metric":"busy","path":"/stats","port":"http","rate":true},"stableWindow":"20s","target":5}'
  ka scale deploy/web --behavior '{scaleDown: {selectPolicy: Min}}'
  ka scale deploy/web --behavior '{scaleUp: {tolerance: 0.05}}'
  field_is scalepolicy/web .spec.behavior '{"scaleUp":{"tolerance":0.05}}'
  ka scale deploy/web --memory 0.5Gi --behavior ''
  field_is scalepolicy/web '.spec | del(.targetRef)' '{"maxReplicas":9,"memory":"512Mi","minReplicas":2}'
  forget_requests
  says unchanged ka scale deploy/web --max 9
  run -0 --separate-stderr ka scale deploy/web --max 4 --dry-run=client -o json
  assert_json "$output" '.kind == "ScalePolicy" and .spec.maxReplicas == 4 and .spec.memory == "512Mi"'
  assert_lacks "$(writes | grep -v /status || true)" scalepolicies
  says 'ScalePolicy web (2 to 9 replicas on memory 512Mi) will undo this' ka scale deploy/web --replicas 1
}

@test "loads and schedules may be repeated, and no other flag is dropped in silence" {
  install_policy_crd
  add_deployment web 1
  run -0 ka scale deploy/web --query a --target 1 --scrape 80 --metric m --rate --target 2 --cpu 70% --max 8 --max 9
  assert_matches "$output" '--max is given twice.*0 to 9 replicas on load \(target 1\) and load \(target 2\) and cpu 70%'
  field_is scalepolicy/web .spec.load \
    '{"additional":[{"scrape":{"metric":"m","port":80,"rate":true},"target":2}],"query":"a","target":1}'
  says 'the policy has 2 loads' ka scale deploy/web --target 3
  says 'load (target 2) and cpu 60%' ka scale deploy/web --cpu 60%
  says 'give way to the 1 on the command line' ka scale deploy/web --query b --target 4 --cpu ''
  field_is scalepolicy/web '[.spec.load, .spec.cpu]' '[{"query":"b","target":4},null]'
  says 'no longer follows its load' ka scale deploy/web --min 1 --cpu 70%
  says 'is given twice' ka status -n a -n "$NS"

  add_deployment office 2
  says 'fixed at 2 replicas, with 2 schedules' ka scale deploy/office --schedule 'UTC min=3' --schedule 'daily UTC min=4'
  replicas_are office 4
  run -0 ka scale deploy/office --schedule 'UTC max=0'
  assert_matches "$output" "'UTC min=3' is replaced.*nothing is put to sleep"
  replicas_are office 2
  says 'its bounds do not change with the time' ka status deploy/office
  says 'will never apply' ka scale deploy/office --schedule '2020-11-27 UTC min=9'
  run -2 ka scale deploy/office --schedule Mon-Fri 08:00-18:00 UTC min=5
  assert_contains "$output" 'in quotes'
  ka scale deploy/office --schedule ''
  field_is scalepolicy/office .spec.schedules null
}

@test "--wake, --pause and --off leave nothing at zero" {
  install_policy_crd
  add_deployment web 0
  ka scale deploy/web --min 0 --target 5 --query q
  replicas_are web 0
  local flag
  for flag in --wake --pause --off; do
    set_replicas_as test web 0
    ka scale deploy/web "$flag"
    replicas_are web 1
    [[ $flag != --pause ]] || field_is scalepolicy/web .spec.paused true
  done
  is_gone scalepolicy/web
  run -1 ka scale deploy/web --resume
  assert_contains "$output" 'has no ScalePolicy'
  run -0 ka scale deploy --all --resume
}

@test "bad input is refused with its cause, and nothing is written" {
  install_policy_crd
  add_deployment web 1
  add_deployment bare 1 'del(.spec.template.spec.containers[0].resources)'
  eventually field_is replicaset '.items | length' 2
  forget_requests
  refused() { # STATUS MESSAGE ARGUMENT...
    run "-$1" ka scale "${@:3}"
    assert_contains "$output" "$2"
  }
  refused 2 '--min 5 is above --max 3' deploy/web --min 5 --max 3
  refused 1 'does not exist' deploy/missing --max 3
  refused 1 'no /scale' cronjob/x --max 3
  refused 1 'container app has no cpu request' deploy/bare --max 3
  refused 1 'is controlled by Deployment' "rs/$(field replicaset '.items[0].metadata.name')" --max 3
  refused 2 'never wake' deploy/web --min 0 --target 5 --scrape 8080 --metric busy
  refused 2 'needs a maximum' deploy/web --cpu 70%
  refused 2 'minimum must be at least 1' deploy/web --min 0 --max 3 --cpu 70%
  refused 2 'would mean 70 cores' deploy/web --max 3 --cpu 70
  refused 2 'would mean 512 thousandths of a byte' deploy/web --max 3 --memory 512m
  refused 2 'would mean 1.5 bytes' deploy/web --max 3 --memory 1.5
  refused 2 'would mean 500M cores' deploy/web --max 3 --cpu 500M
  refused 2 'as in --cpu 70%' deploy/web --max 3 --cpu-percent 70
  refused 2 'name the workload, as in deployment/web' scalepolicy/web --off
  refused 2 'at character 4 is never closed' deploy/web --target 5 --query 'sum(q'
  eventually says web- pods_of web
  refused 1 'no port named htp to scrape; give its number, or one of: http' deploy/web --min 1 --target 5 --scrape htp --metric m
  refused 2 'no field "window"' deploy/web --max 3 --behavior '{scaleUp: {window: 1}}'
  refused 2 'needs a --target of its own' deploy/web --query a --query b --target 5
  refused 2 "of the target's own pods" deploy/web --min 1 --target 5 --scrape 10.244.0.9:80/x --metric busy
  refused 2 '--min does not go with --replicas' deploy/web --replicas 3 --min 1
  refused 2 'did you mean Europe/Berlin?' deploy/web --schedule 'Mon Berlin min=2'
  refused 2 'as in --min 10 --for 2h' deploy/web --for 2h
  refused 1 '--for needs one to return to' deploy/web --min 3 --for 2h
  refused 2 'say how to scale' deploy/web
  assert_eq "$(writes)" ''
}

@test "the CRD refuses what the command refuses" {
  install_policy_crd
  says 'minReplicas is above maxReplicas' add_policy a '{minReplicas: 5, maxReplicas: 3}'
  says 'needs maxReplicas' add_policy a '{cpu: "50%"}'
  says 'at least 1' add_policy a '{minReplicas: 0, maxReplicas: 3}'
  says 'spec.cpu' add_policy a '{maxReplicas: 3, cpu: "half"}'
  says 'no HPA to take a behavior' add_policy a '{behavior: {}, load: {target: 1, query: "q"}}'
  says 'one source' add_policy a '{load: {target: 1}}'
  says 'never wake' add_policy a '{load: {target: 1, scrape: {port: 80, metric: "m"}}}'
  says 'that many cores' add_policy a '{maxReplicas: 3, cpu: 70}'
  says 'that many cores' add_policy a '{maxReplicas: 3, cpu: "70"}'
  says 'thousandths of a byte' add_policy a '{maxReplicas: 3, memory: "512m"}'
  says 'would mean bytes' add_policy a '{maxReplicas: 3, memory: 70}'
  add_policy b '{maxReplicas: 3, cpu: "1.5", memory: 536870912}'
  add_deployment many 0
  says 'template has no port named htp' ka scale deploy/many --min 1 --target 5 --scrape htp --metric m --dry-run=client
  says 'cpu 16000m' ka scale deploy/many --max 3 --cpu 16000m
  add_policy a '{maxReplicas: 3}'
  says 'cannot be changed' merge scalepolicy/a '{"spec": {"targetRef": {"name": "b"}}}'
}

@test "an HPA goes on scaling until a controller can take its load policy over" {
  install_policy_crd
  add_deployment web 1
  add_hpa web web
  run -0 ka scale deploy/web --adopt --target 5 --query q
  assert_contains "$output" 'the HPA goes on scaling until then'
  assert_contains "$output" 'take it out of any manifest or chart'
  # One that was killed still seems to run.
  start_controller --engines horizontal -n elsewhere --configmap "$NS/settings"
  eventually says 'horizontal: last pass' ka status --configmap "$NS/settings"
  kill_controller
  ka scale deploy/web --target 6 --configmap "$NS/settings"
  field_is hpa/web '[.spec.maxReplicas, .metadata.ownerReferences[].kind]' '[7,"ScalePolicy"]'
  ka run --once -n "$NS" --engines horizontal --prometheus-address http://127.0.0.1:1
  is_gone hpa/web
}

@test "the ways to stop a workload that do not stop it say so, and their advice works" {
  install_policy_crd
  add_deployment web 1
  ka scale deploy/web --min 1 --max 9 --target 5 --query q
  says 'no limit, so the maximum of 9 is gone' ka scale deploy/web --min 0 --max 0
  run -0 ka scale deploy/web --replicas 0
  assert_matches "$output" 'scale deployment/web.* --pause && .*scale deployment/web.* --replicas 0$'
  ka scale deploy/web --pause
  ka scale deploy/web --replicas 0
  ka run --once -n "$NS" --engines horizontal
  replicas_are web 0
  delete scalepolicy/web
  run -1 ka scale deploy/web --off
  assert_matches "$output" 'has no ScalePolicy.*--wake'
  replicas_are web 0
  run -1 ka scale --all -n mistyped --replicas 2
  assert_contains "$output" 'there is no namespace mistyped'
}

@test "status tells what is true now, and what goes wrong with no controller" {
  install_policy_crd
  add_deployment web 1
  ka scale deploy/web --min 2 --max 2
  set_replicas_as helm web 4
  run -3 ka status deploy/web --check
  assert_matches "$output" 'Unattended +4 now; fixed at 2.*the count that helm set stays.*--resume'
  ka scale deploy/web --resume
  run -0 ka status deploy/web --check
  assert_matches "$output" 'Fixed +2 now'
  add_policy unborn '{maxReplicas: 3, targetRef: {kind: "deployment", name: "web"}}'
  merge scalepolicy/web '{"spec": {"maxReplicas": 5}}'
  run -3 ka status --check
  assert_matches "$output" 'again with kind: Deployment and apiVersion: apps/v1.*its HPA is not as the policy asks'
}
