# The test library itself: other tests mean nothing if its checks cannot fail or its stand-ins lie.
# release

load lib/all

setup_file() {
  printf '%s\n' "old 7 $((EPOCHSECONDS - 86400))" "# EOF" >"$LAB/history"
  prometheus_backfill "$LAB/history"
  cluster_up prometheus kcm proxy kubelet metrics faults
}

setup() { use_namespace; }

proxied() { curl -sS -m 10 --cacert "$LAB/ca.crt" -H "Authorization: Bearer $(<"$LAB/token")" "$FAULT_PROXY$1" "${@:2}"; }

@test "waiting fails when any assertion of a condition fails" {
  first_fails() {
    assert_eq 1 2
    true
  }
  attempt first_fails
  assert_eq "$attempt_status" 1
  WITHIN=0 run -1 eventually false
  run -1 consistently false until true
  run -1 assert_between "" 0 1
  run -1 assert_json "" .
  consistently true until elapsed 1
}

@test "pods answer through kube-proxy, over IPv4 and IPv6" {
  add_deployment web 1
  add_service web '.spec.ipFamilyPolicy = "RequireDualStack"'
  eventually ready_replicas_are web 1
  eventually prints "$(pods_of web)" curl -fsS -m 1 "http://$(field service/web '.spec.clusterIPs[0]')"
  eventually prints "$(pods_of web)" curl -fsS -m 1 "http://[$(field service/web '.spec.clusterIPs[1]')]"
  set_pod_metrics web 'busy share(10)'
  prints 'busy 10.0' curl -fsS "http://$(field "pod/$(pods_of web)" .status.podIP):8080/metrics"
  delete deploy/web
  eventually field_is pod '.items | length' 0
}

@test "the real HPA controller scales on the stand-in's metrics" {
  set_usage web total-cpu=150m
  add_deployment web 1
  kubectl autoscale deployment web --max 5 --cpu-percent 50
  eventually ready_replicas_are web 3
}

@test "a resize can be held, and then completes" {
  add_deployment web 1 '.spec.template.metadata.annotations["standin/resize"] = "Deferred"'
  eventually ready_replicas_are web 1
  pod=$(pods_of web)
  oom_kill "$pod"
  kubectl patch pod "$pod" --subresource resize -p '{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1"}}}]}}'
  eventually condition_is "pod/$pod" PodResizePending True Deferred
  merge "pod/$pod" '{"metadata": {"annotations": null}}'
  eventually field_is "pod/$pod" '.status.containerStatuses[0] | [.resources.requests.cpu, .restartCount]' '["1",1]'
}

resize() { kubectl patch pod "$1" --subresource resize -p "{\"spec\": {\"containers\": [{\"name\": \"app\", \"resources\": $2}]}}"; }
app_is() { field_is "pod/$1" ".status.containerStatuses[0] | $2" "$3"; } # POD FILTER EXPECTED

@test "a resize while a container is down leaves it crashing, and one while it runs cures it" {
  add_deployment web 1 '.spec.template |= (.spec.containers[0].resources.limits.memory = "256Mi"
    | .metadata.annotations = {"standin/needs-memory": "300Mi", "standin/back-off": "inf"})'
  eventually field_is pod '.items | length' 1
  pod=$(pods_of web)
  eventually app_is "$pod" '[.state.terminated.reason, .lastState, .ready]' '["OOMKilled",{},false]'
  resize "$pod" '{"limits": {"memory": "400Mi"}}'
  eventually app_is "$pod" .resources.limits.memory 400Mi
  kubectl annotate pod "$pod" --overwrite standin/back-off=0.2
  eventually app_is "$pod" '.restartCount > 1' true
  kubectl annotate pod "$pod" standin/killed-after=inf
  eventually condition_is "pod/$pod" Ready True
  resize "$pod" '{"limits": {"memory": "401Mi"}}'
  eventually app_is "$pod" .resources.limits.memory 401Mi
  restarts=$(field "pod/$pod" '.status.containerStatuses[0].restartCount')
  kubectl annotate pod "$pod" --overwrite standin/killed-after=0
  consistently app_is "$pod" '[.ready, .restartCount]' "[true,$restarts]" until elapsed 1
}

@test "page cache has a resize refused whole, until a new patch" {
  add_deployment web 1 '.spec.template |= (.spec.containers[0].resources.limits.memory = "400Mi"
    | .metadata.annotations["standin/page-cache"] = "320Mi")'
  eventually ready_replicas_are web 1
  pod=$(pods_of web)
  resize "$pod" '{"requests": {"cpu": "50m"}, "limits": {"memory": "250Mi"}}'
  eventually condition_is "pod/$pod" PodResizeInProgress True Error
  app_is "$pod" '[.allocatedResources.cpu, .resources.requests.cpu]' '["50m","100m"]'
  resize "$pod" '{"limits": {"memory": "400Mi"}}'
  eventually app_is "$pod" .resources.requests.cpu 50m
  not condition_is "pod/$pod" PodResizeInProgress True
}

@test "a pod that never restarts runs on with its container terminated, and then fails" {
  create pod '{"metadata": {"name": "job", "annotations": {"standin/needs-memory": "2Gi", "standin/back-off": "inf"}},
    "spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": "job", "resources": {"limits": {"memory": "1Gi"}}}]}}'
  eventually app_is job '[.state.terminated.reason, .lastState]' '["OOMKilled",{}]'
  field_is pod/job .status.phase Running
  kubectl annotate pod job --overwrite standin/back-off=0
  eventually field_is pod/job .status.phase Failed
}

@test "Prometheus has history and live series, also through the service proxy" {
  prints 7 promql 'last_over_time(old[2d])'
  set_series 'load{app="web"}' 5
  prometheus_service
  field_is '/api/v1/namespaces/monitoring/services/prometheus:web/proxy/api/v1/query?query=load' '.data.result[0].value[1]' 5
}

@test "the fault proxy fails the chosen request, and expires watches" {
  add_fault 500 match=/version nth=2
  says gitVersion proxied /version
  says 'injected fault' proxied /version
  says gitVersion proxied /version
  prints 1 faults_fired
  add_fault cut
  run -18 proxied /version
  clear_faults
  proxied "/api/v1/namespaces?watch=1&resourceVersion=$(field namespace .metadata.resourceVersion)" -N >"$LAB/watched" &
  expired() { expire_watches && grep Expired "$LAB/watched"; }
  eventually expired
}

@test "the audit log shows the product's requests" {
  forget_requests
  proxied "/api/v1/namespaces/$NS/configmaps" -A kubectl-autoscale/0 --json '{"metadata": {"name": "a"}}'
  eventually prints "create /api/v1/namespaces/$NS/configmaps 201" writes
}
