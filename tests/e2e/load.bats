# Policies that scale on load. Every stable window here is the shortest there can be, 6 s, and each pod carries 10.
# shellcheck disable=SC2154 # bats' `run` sets stderr
load lib/all
load lib/horizontal

setup_file() {
  cluster_up kcm kubelet prometheus metrics
  install_policy_crd
}
setup() { use_namespace; }

start_engine() {
  start_controller --engines horizontal -n "$NS" --prometheus-address "$PROMETHEUS_URL" --stable-window 6s \
    --scale-to-zero-grace-period 1s --target-utilization-percentage 100 --max-scale-down-rate 10 "$@"
}

# add_queried NAME REPLICAS [SPEC]: a Deployment that scales on the series load{app="NAME"}.
add_queried() {
  add_deployment "$1" "$2"
  add_policy "$1" "({load: {target: 10, query: \"load{app='$NS-$1'}\"}} * ${3:-"{}"})"
}
set_load() { set_series "load{app=\"$NS-$1\"}" "${2:-}"; }

# add_scraped NAME REPLICAS [SPEC]: one that scales on its pods' metric "busy".
add_scraped() {
  add_deployment "$1" "$2"
  add_policy "$1" "({minReplicas: 1, load: {target: 10, scrape: {port: \"http\", metric: \"busy\"}}} * ${3:-"{}"})"
}

all_have() { field_is deploy '[.items[] | "\(.metadata.name)=\(.spec.replicas)"] | join(" ")' "$*"; }

# bats test_tags=tsan
@test "a burst is followed up and back down, from Prometheus to zero and back" {
  set_load queried 5
  set_pod_metrics gauge 'busy{pool="a"} share(5)'
  set_pod_metrics counter 'busy count(5)'
  add_queried queried 1
  add_scraped gauge 1
  set_load lingering 0
  add_queried lingering 1 '{load: {scaleToZeroPodRetentionPeriod: "1h"}}'
  add_scraped counter 1 '{maxReplicas: 4, load: {scrape: {rate: true}}}'
  start_engine
  eventually condition_is scalepolicy/counter LoadKnown True

  set_pod_metrics gauge 'busy{pool="a"} share(40)' 'busy{pool="b"} share(35)'
  set_pod_metrics counter 'busy count(95)'
  set_load queried 60
  eventually replicas_are queried 6
  eventually field_is deploy/gauge '.spec.replicas >= 8' true
  eventually limit_is counter MaxReplicas
  replicas_are counter 4
  eventually condition_is scalepolicy/queried Active True
  run -0 ka status deploy/queried
  assert_matches "$output" 'Load +60, read [0-9]+s ago.*Averages .* stable, .* panic.*Panic +(yes|no).*Decision +6 replicas.*1 to 6'

  set_pod_metrics gauge 'busy 0'
  set_pod_metrics counter 'busy 0'
  set_load queried 0
  eventually all_have counter=1 gauge=1 lingering=1 queried=0
  eventually says 'Zero      in 59m' ka status deploy/lingering
  eventually condition_is scalepolicy/queried Active False NoTraffic
  set_load queried 1
  eventually replicas_are queried 1
}

@test "nothing shrinks while Prometheus gives nothing, NaN, several series or no answer, nor for a window after" {
  set_load nan NaN
  set_series "load{app=\"$NS-several\",pod=\"a\"}" 1
  set_series "load{app=\"$NS-several\",pod=\"b\"}" 1
  set_load down 25
  add_queried empty 3
  add_queried nan 3
  add_queried several 3
  add_queried down 3
  add_queried fallback 0 '{load: {fallbackReplicas: 2}}'
  start_engine
  eventually condition_is scalepolicy/empty LoadKnown False NoData
  eventually condition_is scalepolicy/nan LoadKnown False NotANumber
  eventually condition_is scalepolicy/several LoadKnown False SeveralSeries
  eventually condition_is scalepolicy/down LoadKnown True

  stop prometheus
  set_load down 5
  eventually condition_is scalepolicy/down LoadKnown False QueryFailed
  eventually replicas_are fallback 2
  consistently all_have down=3 empty=3 fallback=2 nan=3 several=3 until elapsed 4
  prometheus_up
  eventually replicas_are down 1
  all_have down=1 empty=3 fallback=2 nan=3 several=3
  assert_json "$(field scalepolicy/down .status)" \
    '(.changes[0].time | fromdate) - (.conditions[] | select(.type == "LoadKnown").lastTransitionTime | fromdate) >= 4'
}

@test "neither a failover, nor unready pods at the end of a panic, nor a rollout's surge moves the count" {
  set_load busy 45
  set_load misread 45
  set_load rolling 45
  set_load starting 50
  add_queried busy 5
  add_queried misread 5
  add_queried starting 0
  merge deploy/starting '{"spec": {"template": {"metadata": {"annotations": {"standin/ready-after": "never"}}}}}'
  # The old pods stay for as long as the new ones are ready but not yet available, so ten are ready.
  add_queried rolling 5 '{load: {maxScaleDownRate: 1.1}}'
  merge deploy/rolling '{"spec": {"strategy": {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}}}'
  eventually field_is deploy/rolling .status.availableReplicas 5
  hold_rollout rolling
  eventually ready_replicas_are rolling 10

  local lease=(--leader-elect --leader-elect-lease-duration 2s
    --leader-elect-renew-deadline 1500ms --leader-elect-retry-period 200ms)
  CONTROLLER=first start_engine "${lease[@]}"
  eventually replicas_are starting 5
  CONTROLLER=first kill_controller
  # The successor's readings are low from the first, and it must not believe them for a window.
  set_load misread 1
  local restarted=$EPOCHSECONDS
  start_engine "${lease[@]}"
  eventually field_is scalepolicy/misread .status.decision.load 1
  eventually metric_reaches load_ticks_total 8
  set_load starting 5
  steady() { field_is deploy '[.items[] | select(.metadata.name != "misread").spec.replicas]' '[5,5,5]'; }
  consistently steady until limit_is starting PodsStarting
  eventually field_is scalepolicy/misread '.status.changes[0].to' 1
  field_is scalepolicy/misread "(.status.changes[-1].time | fromdate) - $restarted >= 6" true
  field_is scalepolicy '[.items[] | select(.metadata.name | test("busy|rolling")).status.changes[]]' '[]'
}

# hold_rollout DEPLOYMENT: starts a rollout whose new pods become ready but never count as available.
hold_rollout() {
  merge "deploy/$1" '{"spec": {"minReadySeconds": 500, "template": {"metadata": {"labels": {"version": "2"}}}}}'
}

@test "a scrape follows no redirect, replaces a pod that fails, and shrinks nothing if too few answer" {
  set_pod_metrics moved '!status 302 /metrics-elsewhere'
  set_pod_metrics endless '!endless'
  set_pod_metrics stalled '!stall'
  set_pod_metrics other 'idle 1'
  local name
  for name in moved endless stalled other; do add_scraped "$name" 2; done
  set_pod_metrics sampled 'busy 7'
  set_pod_metrics counted 'busy count(80)'
  add_scraped sampled 8 '{minReplicas: 8, maxReplicas: 9}'
  add_scraped counted 8 '{minReplicas: 8, maxReplicas: 9, load: {scrape: {rate: true}}}'
  eventually ready_replicas_are sampled 8
  eventually ready_replicas_are counted 8
  for name in $(pods_of sampled | head -n 2); do set_pod_metrics "$name" '!status 500'; done
  start_engine --load-timeout 1s
  eventually field_is scalepolicy/sampled .status.decision.load 56
  eventually field_is scalepolicy/counted '.status.decision.load | . > 60 and . < 100' true
  for name in moved endless stalled other; do
    eventually condition_is "scalepolicy/$name" LoadKnown False ScrapeFailed
  done
  says 'redirects are not followed' ka status deploy/moved
  says 'there is no metric busy' ka status deploy/other
  assert_lacks "$(<"$LAB/pod-requests")" elsewhere
  field_is deploy '[.items[] | select(.metadata.name | test("sampled|counted") | not).spec.replicas]' '[2,2,2,2]'
}

# fail_readiness POD: as a pod does that has served for a while and is now full. It goes on answering.
fail_readiness() {
  merge "pod/$1" '{"metadata": {"annotations": {"standin/ignore": "true"}}}'
  merge "pod/$1/status" "$(jq -n '{status: {conditions: [{type: "Ready", status: "False", lastTransitionTime: (now + 5 | todate)}]}}')"
}

# bats test_tags=tsan
@test "unready pods' load counts, and pods that answer are enough to grow though another is silent" {
  local name
  for name in full silent mute; do
    set_pod_metrics "$name" 'busy 9'
    add_scraped "$name" 3 '{minReplicas: 3, maxReplicas: 5}'
  done
  for name in full silent mute; do eventually ready_replicas_are "$name" 3; done
  name=$(pods_of full | head -n 1)
  fail_readiness "$name"
  set_pod_metrics "$name" 'busy 11'
  name=$(pods_of mute | head -n 1)
  fail_readiness "$name"
  set_pod_metrics "$name" '!status 503'
  set_pod_metrics silent 'busy 50'
  set_pod_metrics "$(pods_of silent | head -n 1)" '!stall'
  start_engine --load-timeout 1s
  eventually field_is scalepolicy/full '.status | [.readyReplicas, .decision.load, .desiredReplicas]' '[2,29,3]'
  eventually replicas_are silent 5
  eventually condition_is scalepolicy/mute LoadKnown False ScrapeFailed
  says '0 of the 1 unready pods needed answered' ka status deploy/mute
}

# bats test_tags=tsan
@test "of several loads the highest count wins, and status says which; an unknown one does not stop growth" {
  set_load web 15
  set_usage web total-cpu=190m memory=10Mi
  set_pod_metrics web 'busy 0'
  add_queried web 2 '{maxReplicas: 9, cpu: "50%", memory: "1Gi", load: {additional: [{target: 1, scrape: {port: "http", metric: "busy"}}]}}'
  # Samples from before a pod left lack the share that the others have taken over, so they shrink nothing.
  set_load lagging 1
  set_usage lagging memory=10Mi age=60
  add_queried lagging 3 '{maxReplicas: 9, memory: "1Gi"}'
  eventually ready_replicas_are lagging 3
  local leaver
  leaver=$(pods_of lagging | head -n 1)
  start_engine
  eventually condition_is scalepolicy/lagging LoadKnown True
  delete "pod/$leaver"
  eventually replicas_are web 4
  eventually field_is scalepolicy/web '.status.decision.loads | map([.decides, .loadPerPod])' \
    '[[false,10],[false,1],[true,50],[false,1073741824]]'
  run -0 ka status deploy/web
  assert_matches "$output" 'Scaling .* cpu decides, at [0-9]+%.*Load 1 +load.*needs 2 pods at 10 each.*Load 3 +the pods. cpu[^:]*\(decides\)'
  assert_lacks "$output" Panicking
  assert_json "$(ka status deploy/web -o json)" '.items[0].state == "Panicking"'

  set_pod_metrics web '!status 500'
  eventually condition_is scalepolicy/web LoadKnown False ScrapeFailed
  set_load web 60
  eventually replicas_are web 6
  says 'load 2: 0 of the' ka status deploy/web
  field_is hpa '.items | length' 0
  consistently replicas_are lagging 3 until metric_reaches load_ticks_total 14
}

# bats test_tags=tsan
@test "queries that hang hold up no other policy, on a server that refuses unknown parameters" {
  standin_up steady steady_prometheus 30 --strict
  signal steady USR1
  seed_fleet --namespace "$NS" --workloads 40 --pods-per 0
  seed_fleet policies --namespace "$NS" --workloads 40 --source '{"query": "stalls"}'
  start_controller --engines horizontal -n "$NS" --prometheus-address 127.0.0.1:9099 --load-timeout 1m --target-utilization-percentage 100
  eventually metric_reaches 'decisions_total.*scale_up' 40
  add_queried well 1
  eventually replicas_are well 3
  stop_controller
  stop steady
}

@test "VictoriaMetrics gives the present load, not that of 30 s ago" {
  victoria_up
  printf 'queue %s %s\n' 10 $((EPOCHSECONDS - 60)) 10 $((EPOCHSECONDS - 30)) 50 "$EPOCHSECONDS" >"$LAB/queue.txt"
  victoria_backfill "$LAB/queue.txt"
  add_deployment worker 1
  add_policy worker '{load: {target: 10, query: "sum(queue)"}}'
  start_controller --engines horizontal -n "$NS" --prometheus-address "$VICTORIA_URL"
  eventually condition_is scalepolicy/worker LoadKnown True
  field_is scalepolicy/worker .status.decision.load 50
  stop victoria
}

@test "a percentage is of the request of the pod as a whole, where it has one" {
  local whole='.spec.template.spec |= (.resources = {requests: {cpu: "1"}} | del(.containers[0].resources))'
  add_deployment plain 1 "$whole"
  ka scale deploy/plain --min 1 --max 5 --cpu 70%
  field_is hpa/plain '.spec.metrics[0].resource.target.averageUtilization' 70

  set_load mixed 1
  set_usage mixed total-cpu=1200m
  add_deployment mixed 1 "$whole"
  add_policy mixed "{maxReplicas: 9, cpu: \"50%\", load: {target: 10, query: \"load{app='$NS-mixed'}\"}}"
  start_engine
  eventually replicas_are mixed 3
  condition_is scalepolicy/mixed Ready True
}

@test "a neighbour's pods with the same labels are neither counted nor scraped" {
  set_pod_metrics web 'busy 7'
  add_scraped web 2
  add_deployment twin 3 '.spec.template.metadata.labels = {app: "web", twin: "yes"} | .spec.selector.matchLabels = .spec.template.metadata.labels'
  eventually ready_replicas_are web 2
  eventually ready_replicas_are twin 3
  start_engine
  eventually condition_is scalepolicy/web LoadKnown True
  field_is scalepolicy/web '.status | [.readyReplicas, .decision.load, .desiredReplicas]' '[2,14,2]'
}

@test "a sleeping workload comes up when its policy is deleted, paused or no longer trusted, or the engine is turned off" {
  local name
  for name in deleted paused last; do
    add_deployment "$name" 0
    add_policy "$name" '{load: {target: 1, query: "vector(0)"}}'
  done
  start_engine --configmap "$NS/settings"
  for name in deleted paused last; do eventually condition_is "scalepolicy/$name" Active False; done
  assert_matches "$(ka status deploy/last)" 'Sleeping.*Zero +idle for'
  delete scalepolicy/deleted
  merge scalepolicy/paused '{"spec": {"paused": true}}'
  eventually all_have deleted=1 last=0 paused=1

  create configmap '{"metadata": {"name": "settings"}, "data": {"trusted-namespaces": "another"}}'
  eventually condition_is scalepolicy/last Ready False NamespaceNotTrusted
  replicas_are last 1
  set_replicas_as test last 0
  merge configmap/settings '{"data": {"trusted-namespaces": null}}'
  eventually condition_is scalepolicy/last Active False
  merge configmap/settings '{"data": {"engines": "vertical"}}'
  eventually replicas_are last 1
}

@test "with only edit or admin, nobody reads another namespace's series under the default install" {
  local user patch secret='sum(payroll{namespace="finance"})'
  set_series 'payroll{namespace="finance"}' 4217
  set_load old 20
  add_queried old 1
  add_deployment web 1
  ka install --image x --configmap "$NS/settings"
  for user in edit admin; do
    kubectl create rolebinding "$user" --clusterrole "$user" --user "$user"
    eventually kubectl auth can-i --quiet create scalepolicies --as "$user"
  done
  start_engine
  local spy=(scale deploy/web --min 1 --max 2 --target 10 --query "$secret")
  eventually not ka "${spy[@]}" --as edit --dry-run=server
  run -1 --separate-stderr ka "${spy[@]}" --as admin
  run -1 --separate-stderr ka "${spy[@]}" --as edit
  assert_contains "$stderr" "write ScalePolicy web: refused by the admission policy queries.kubectl-autoscale.dev: a query"
  local grant=${stderr##*ask an administrator to run: }
  is_gone scalepolicy/web

  # These two patches write to every place where the CRD has a query.
  assert_json "$(<"$ROOT/pkg/horizontal/crd.json")" '[paths | select(last == "query")] | length == 2'
  ka scale deploy/web --min 1 --max 2 --target 10 --scrape http --metric busy --as edit
  for patch in '{query: $query, scrape: null}' '{additional: [{target: 1, query: $query}]}'; do
    for name in web old; do
      run -1 kubectl patch scalepolicy "$name" --as edit --type merge \
        -p "$(jq -n --arg query "$secret" "{spec: {load: $patch}}")"
      assert_contains "$output" "needs the verb query"
    done
  done

  # A policy from before the install goes on, and an editor can still change the rest of it.
  eventually replicas_are old 2
  ka scale deploy/old --target 5 --as edit
  eventually replicas_are old 4
  assert_lacks "$(kubectl get scalepolicies,events -o json --as edit)" payroll

  # shellcheck disable=SC2086 # The refusal ends with a command.
  kubectl ${grant#kubectl }
  eventually ka "${spy[@]}" --as edit
  eventually says 4217 ka status deploy/web --as edit
  run -1 ka scale deploy/web --query 'vector(1)' --as admin
}
