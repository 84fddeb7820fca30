# Holding the controller back: a freeze, a pause, a read-only install, and resizing beside our own HPA.

load lib/all
load lib/horizontal
load lib/vertical

setup_file() {
  cluster_up kubelet metrics
  install_policy_crd
  install_vpa_crds
  kcm_up
}
setup() { use_namespace; }

at_home() { ka "$@" --configmap "$NS/settings"; }
start_at_home() { start_controller -n "$NS" --configmap "$NS/settings" "$@"; }
scale_down_is() { field_is "hpa/$1" .spec.behavior.scaleDown.selectPolicy "$2"; }
can() { kubectl auth can-i --quiet --as "system:serviceaccount:$NS:settings" "$@"; }

@test "a freeze holds our HPA and a fixed count, lets them grow, outlives a restart, and ends exactly" {
  set_usage web total-cpu=200m
  add_deployment web 4
  add_deployment fixed 3
  add_policy web '{minReplicas: 1, maxReplicas: 8, cpu: "50%"}'
  add_policy fixed '{minReplicas: 3, maxReplicas: 3}'
  start_at_home --engines horizontal
  eventually condition_is hpa/web ScalingActive True
  before=$(field hpa/web '[.spec, .metadata.annotations]')
  run -2 at_home reconfigure --freeze 2h
  assert_contains "$output" --freeze=2h
  run -2 at_home reconfigure --freeze=soon

  at_home reconfigure --freeze --wait
  eventually scale_down_is web Disabled
  assert_matches "$(at_home status)" '^Freeze: +frozen until it is thawed'
  at_home reconfigure --replace log-level=info --wait
  set_usage web total-cpu=300m
  eventually replicas_are web 6
  kill_controller
  set_usage web total-cpu=50m
  start_at_home --engines horizontal
  at_home scale deploy/fixed --min 1 --max 1
  merge scalepolicy/web '{"spec": {"maxReplicas": 5}}'
  eventually field_is hpa/web .spec.maxReplicas 6
  both_hold() { replicas_are web 6 && replicas_are fixed 3; }
  consistently both_hold until elapsed 4

  merge scalepolicy/web '{"spec": {"maxReplicas": 8}}'
  at_home reconfigure --freeze=3s
  eventually field_is hpa/web '[.spec, .metadata.annotations]' "$before"
  eventually replicas_are web 1
  eventually replicas_are fixed 1
  assert_json "$(at_home status -o json)" '.controller.frozen == false'

  for ending in --thaw engines=vertical; do
    at_home reconfigure --freeze
    eventually scale_down_is web Disabled
    at_home reconfigure "$ending"
    eventually field_is hpa/web '[.spec, .metadata.annotations]' "$before"
  done
}

@test "--all --resume leaves what was paused on its own" {
  for name in before during other; do
    add_deployment "$name" 1
    add_policy "$name" '{minReplicas: 1, maxReplicas: 1}'
  done
  ka scale deploy/before --pause
  ka scale --all --pause
  ka scale deploy/during --pause
  says "ScalePolicy before was paused on its own" ka scale --all --resume
  field_is scalepolicy '[.items[] | select(.spec.paused).metadata.name]' '["before","during"]'
  ka scale deploy/before deploy/during --resume
  field_is scalepolicy '[.items[] | .spec.paused, .metadata.annotations | values]' '[]'
}

@test "a read-only install may only read, shows what it would do, and changes to a real one and back" {
  add_deployment web 3
  add_policy web '{minReplicas: 1, maxReplicas: 1}'
  add_checkpoint sized app
  add_busy_app sized '.spec.updatePolicy = {updateMode: "InPlace", minReplicas: 1}'
  for incumbent in vpa-recommender-lease vpa-updater; do
    create lease "$(jq -n --arg name "$incumbent" '{metadata: {name: $name},
      spec: {holderIdentity: "it", leaseDurationSeconds: 600, renewTime: (now | todate | sub("Z"; ".000000Z"))}}')"
  done
  install=(at_home install --image x --replicas 1 --engines "vertical,horizontal,resize,nodes")
  only_reads() { field_is "/apis/rbac.authorization.k8s.io/v1/clusterroles/kubectl-autoscale:$NS:settings" \
    '[.rules[].verbs[]] | unique' '["get","list","watch"]'; }
  "${install[@]}" --read-only
  only_reads
  eventually can list pods -A
  write_kubeconfig "$LAB/$NS.settings.account" "$(service_account_token "$NS/settings")"
  field_is deploy/settings '.spec.template.spec.containers[0].args | index("--read-only") != null' true
  start_at_home --leader-elect --read-only --engines vertical,horizontal,resize --updater-interval 1s --recommender-interval 1s
  eventually says "the dry run would resize 2 pods" at_home status
  eventually says "scaled Deployment web from 3 to 1" at_home status
  add_busy_app new
  run -0 at_home status
  assert_contains "$output" "read-only: it changes nothing"
  assert_contains "$output" "the controller is read-only, so the count that"
  assert_matches "$output" "vpa/new +deploy[a-z]*/new +ReadOnly"
  stop_controller
  replicas_are web 3
  assert_lacks "$(controller_log)" orbidden

  says "will now make changes" "${install[@]}"
  eventually can patch deployments --subresource scale
  start_at_home --leader-elect --engines horizontal --freeze=true
  add_deployment api 1
  add_policy api '{minReplicas: 1, maxReplicas: 3}'
  eventually scale_down_is api Disabled
  stop_controller
  "${install[@]}" --read-only
  only_reads
  field_is hpa/api .spec.behavior null
}

@test "install takes credentials from Secrets, and prints none" {
  write_kubeconfig "$BATS_TEST_TMPDIR/named" hunter2
  kubectl --kubeconfig "$BATS_TEST_TMPDIR/named" config view --flatten >"$BATS_TEST_TMPDIR/embedded"
  install=(at_home install --image x --replicas 1 --prometheus-token-secret prom --prometheus-header 'X-Scope-OrgID: shop'
    --prometheus-header-secret X-Key=prom/key --cloud-config "$BATS_TEST_TMPDIR/embedded")
  run -0 --separate-stderr "${install[@]}" -o json
  assert_json "$output" 'all(.items[]; .kind != "Secret")'
  pod=$(field deploy/settings .spec.template.spec)
  assert_json "$pod" '[.volumes[].secret | .secretName, .items[0].key]
    == ["prom", "token", "prom", "key", "settings-cloud-config", "kubeconfig"]'
  assert_json "$pod" '.containers[0] | (.volumeMounts | map(.mountPath + "/value")) as [$token, $key, $kubeconfig]
    | ["--prometheus-bearer-token-file=\($token)", "--prometheus-header-file=X-Key=\($key)", "--cloud-config=\($kubeconfig)",
      "--prometheus-header=X-Scope-OrgID: shop"] - .args == [] and all(.env[]; .valueFrom.fieldRef)'
  secret=/api/v1/namespaces/$NS/secrets/settings-cloud-config
  says hunter2 field "$secret" '.data.kubeconfig | @base64d'
  at_home install --remove
  is_gone "$secret"

  echo '{clusters: [{name: c}], users: [{name: u, user: {exec: {command: login}}}]}' >"$BATS_TEST_TMPDIR/plugin"
  run -1 at_home install --image x --cloud-config "$BATS_TEST_TMPDIR/plugin"
  assert_contains "$output" "holds no other file or program"
  for flag in --prometheus-header --prometheus-header-secret --prometheus-token-secret; do
    run -2 at_home install --image x "$flag" 'Authorization: Bearer hunter2'
    assert_lacks "$output" hunter2
  done
}

advise_cpu() { # MILLICORES
  merge vpa/web/status "$(jq -n --argjson cpu "$1" 'def at($share): {cpu: "\($cpu * $share | floor)m"};
    {status: {recommendation: {containerRecommendations: [
      {containerName: "app", target: at(1), uncappedTarget: at(1), lowerBound: at(0.95), upperBound: at(1.05)}]}}}')"
}
settled_at() { # REPLICAS MILLICORES
  replicas_are web "$1"
  field_is pod '[.items[] | select(.metadata.deletionTimestamp | not).status.containerStatuses[0].resources.requests.cpu]
    | [length, unique[]]' "[$1,\"$2m\"]"
}
cpu_target_is() { field_is hpa/web '.spec.metrics[0].resource.target | .averageValue // .averageUtilization' "$1"; }

@test "beside our HPA the request moves and the threshold does not, under constant load and under a wave" {
  set_usage web total-cpu=200m
  add_deployment web 4
  add_policy web '{minReplicas: 1, maxReplicas: 20, cpu: "50%"}'
  start_at_home --engines horizontal,resize --updater-interval 300ms --startup-time 0
  eventually condition_is hpa/web ScalingActive True
  cpu_target_is 50
  add_vpa web '.spec.updatePolicy = {updateMode: "InPlace", minReplicas: 1}'
  for request in 60 200; do
    advise_cpu "$request"
    consistently replicas_are web 4 until settled_at 4 "$request"
  done
  cpu_target_is 50m
  says "cpu pinned at 50% of the template's request" at_home status
  says "HPA on cpu" ka recommend deploy/web
  says "ScalePolicy web targets 50% of the request" ka recommend deploy/web --apply --dry-run
  at_home scale deploy/web --pause
  at_home scale deploy/web --resume
  cpu_target_is 50m

  # New pods start at the template's 100m, among pods of other sizes. The load is just under a whole number of pods,
  # since readings are rounded up.
  for step in 8:70 2:150; do
    set_usage web "total-cpu=$((${step%:*} * 50 - 5))m"
    advise_cpu "${step#*:}"
    eventually settled_at "${step%:*}" "${step#*:}"
    consistently settled_at "${step%:*}" "${step#*:}" until elapsed 3
  done

  merge vpa/web '{"spec": {"updatePolicy": {"updateMode": "Off"}}}'
  consistently replicas_are web 2 until cpu_target_is 50
  settled_at 2 100
}
