# `status` over VPAs and HPAs that anyone may have made.

load lib/all
load lib/vertical

setup_file() { cluster_up kcm kubelet metrics; }

setup() { use_namespace; }

add_hpa() { # NAME [EDIT]
  create hpa "$(jq -n --arg name "$1" '{metadata: {name: $name}, spec: {maxReplicas: 3,
    scaleTargetRef: {apiVersion: "apps/v1", kind: "Deployment", name: $name},
    metrics: [{type: "Resource", resource: {name: "cpu", target: {type: "Utilization", averageUtilization: 50}}}]}} | '"${2:-.}")"
}
states() { ka status -o json "$@" | jq -r '[.items[] | "\(.name):\(.state)"] | join(" ")'; }

@test "a cluster with nothing installed needs no attention" {
  run -0 --separate-stderr ka status --check
  assert_eq "$output" "Controller: no controller is running

No autoscalers in the namespace $NS."
  assert_eq "$stderr" ""
  says "there is no namespace nope" ka status -n nope --check
  assert_json "$(ka status -A -o json)" '.items == [] and .controller.running == false'
}

@test "each HPA has its state, and what is wrong in words" {
  set_usage calm cpu=50m
  set_usage hot cpu=900m
  for name in calm hot; do add_deployment "$name" && add_hpa "$name"; done
  add_deployment blind 1 'del(.spec.template.spec.containers[0].resources)' && add_hpa blind
  add_deployment idle 0 && add_hpa idle '.metadata.labels.team = "a"'
  add_hpa lost
  eventually prints "blind:NoMetrics calm:Steady hot:AtMaximum idle:Disabled lost:CannotScale" states
  eventually says "missing request for cpu" ka status deploy/blind
  run -3 ka status --check
  assert_matches "$output" 'hpa/calm +deployment/calm +Steady +1 of 1-3 replicas; cpu 50%, target 50%'
  assert_contains "$output" "problem: the load calls for more than its maximum of 3 replicas"
  ka status deploy calm --check
  prints "idle:Disabled" states -l team=a
  prints "lost:CannotScale" states hpa/lost
  run -1 ka status deploy/clam
  assert_contains "$output" "there is no deployment/clam"
}

@test "each VPA has its state, and a named workload its reasons" {
  install_vpa_crds
  add_checkpoint web app
  add_busy_app web '.spec.resourcePolicy.containerPolicies = [{containerName: "app", maxAllowed: {cpu: "1"}}]'
  add_deployment idle 0 && add_vpa idle
  add_vpa lost
  add_vpa theirs '.spec.recommenders = [{name: "other"}]'
  run -3 ka status --check
  assert_contains "$output" "no recommender has answered; start one with"
  once
  prints "idle:NoPods lost:Invalid theirs:Unanswered web:Recommending" states
  run -0 ka status
  assert_contains "$output" "problem: Deployment $NS/lost does not exist"
  assert_contains "$output" "the recommender that it names (other) has not answered"
  says "app cpu: 1, within 1 to 1; maxAllowed lowered it from 1168m" ka status deploy/web
  prints "$NS,vpa/web,deployment/web,Recommending,app: cpu 1 memory 1182Mi," ka status deploy/web -o csv --no-headers
  ka status deploy/web -o name | xargs kubectl get
  says "  state: Recommending" ka status -o yaml
  for doubt in '{"containerName": "ap"}|did you mean app?' '{"containerName": "*", "maxAllowed": {"memory": "512m"}}|write 512Mi' \
    '{"containerName": "app", "minAllowed": {"cpu": "2"}, "maxAllowed": {"cpu": "1"}}|is above its maxAllowed'; do
    merge vpa/web "{\"spec\": {\"resourcePolicy\": {\"containerPolicies\": [${doubt%|*}]}}}"
    run -3 ka status deploy/web --check
    assert_contains "$output" "${doubt#*|}"
  done
}

@test "someone who may read only part of it sees that part, and why" {
  add_hpa web
  kubectl create role hpas --verb list --resource hpa
  kubectl create rolebinding hpas --role hpas --user limited
  eventually kubectl --as limited get hpa
  run -1 --separate-stderr ka status --as limited
  assert_contains "$output" "Controller: unknown"
  assert_contains "$output" hpa/web
  assert_contains "$stderr" 'cannot list resource "verticalpodautoscalers"'
}

@test "--watch prints each change, and a closed pipe ends it quietly" {
  spawn watcher "$BINARY" status --watch
  eventually logged watcher "no controller is running"
  add_busy_app web
  eventually logged watcher Unanswered
  start_controller -n "$NS" --engines vertical
  eventually logged watcher "vertical: +last pass"
  eventually logged watcher Recommending
  stop watcher

  # shellcheck disable=SC2016 # for the inner shell
  spawn piped bash -c '"$0" status --watch | head -n 1' "$BINARY"
  eventually logged piped Controller
  poke() { add_vpa "poke-$RANDOM" && has_ended piped; }
  eventually poke
  assert_eq "$(wc -l <"$LAB/piped.log")" 1
}

@test "--watch prints a change in one engine's line, when nothing else changes" {
  publish() { # ENGINES
    merge configmap/own-status "$(jq -n --argjson engines "$1" '{data: {state: ({leader: "a", version: "1",
      started: (now | todate), heartbeat: (now | todate), heartbeatSeconds: 3600, engines: $engines} | tojson)}}')"
  }
  create configmap '{"metadata": {"name": "own-status"}}'
  local failing='{"name": "nodes", "error": "no provider"}' passed='"name": "vertical", "lastPass": "2020-01-01T00:00:00Z"'
  publish "[$failing, {\"name\": \"vertical\"}]"
  spawn engines "$BINARY" status --watch --configmap "$NS/own"
  eventually logged engines "vertical: +starting"
  publish "[$failing, {$passed}]"
  eventually logged engines "vertical: +last pass"
  for member in summary error trouble; do
    publish "[$failing, {$passed, \"$member\": \"a new $member\"}]"
    eventually logged engines "vertical: .*a new $member"
  done
  stop engines
}
