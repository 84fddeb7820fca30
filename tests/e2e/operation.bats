# The controller in production: installing it, leadership, signals, probes and a bare container.
# builds: chart

load lib/all
load lib/chart
load lib/vertical
load lib/wake

setup_file() {
  cluster_up kcm kubelet metrics faults
  install_vpa_crds
}

setup() { use_namespace; }

at_home() { ka "$@" --configmap "$NS/settings"; }
leads() { CONTROLLER=$1 prints 1 controller_metric '^kubectl_autoscale_leader'; }
writes_of() { CONTROLLER=$1 controller_metric 'api_requests_total.*method="(PATCH|POST|PUT|DELETE)",code="2'; }

start_replica() { # NAME FLAG...
  CONTROLLER=$1 start_controller --configmap "$NS/settings" -n "$NS" --engines vertical --leader-elect \
    --recommender-interval 300ms --checkpoints-interval 0 "${@:2}"
}
SHORT_LEASE=(--leader-elect-lease-duration 4s --leader-elect-renew-deadline 2s --leader-elect-retry-period 200ms)

@test "install makes a restricted Deployment, leaves VPA CRDs alone, repeats safely, and comes off again" {
  add_checkpoint web app
  add_vpa web
  crd_version=$(field crd/verticalpodautoscalers.autoscaling.k8s.io .metadata.generation)
  install=(install --image images.example/autoscale:1 --configmap system/main --stable-window 30s)
  run -0 --separate-stderr ka "${install[@]}" --dry-run=server
  assert_contains "$output" "deployment.apps/main created (dry run)"
  is_gone namespace/system

  run -0 ka "${install[@]}"
  assert_contains "$output" "verticalpodautoscalers.autoscaling.k8s.io left alone"
  field_is crd/verticalpodautoscalers.autoscaling.k8s.io .metadata.generation "$crd_version"
  field_is namespace/system '.metadata.labels["pod-security.kubernetes.io/enforce"]' restricted
  NS=system eventually ready_replicas_are main 2
  NS=system field_is deploy/main '.spec.template.spec.containers[0].args | join(" ")' \
    "run --leader-elect --configmap=system/main --stable-window=30s"
  NS=system eventually field_is pdb/main .status.disruptionsAllowed 1
  run -0 --separate-stderr ka "${install[@]}"
  assert_eq "$(grep -cvE ' (unchanged|left alone)$' <<<"$output")" 0
  printed=$(ka "${install[@]}" --dry-run=client -o yaml)
  assert_lacks "$printed" "name: verticalpodautoscalers.autoscaling.k8s.io"
  kubectl diff --server-side --field-manager autoscale -f - <<<"$printed"

  ka reconfigure --configmap system/main log-level=debug
  ka install --remove --configmap system/main
  NS=system field_is pod .items '[]'
  assert_lacks "$(kubectl get -n system deploy,pdb,serviceaccount,role,rolebinding,clusterrole,clusterrolebinding -o name)" main
  NS=system exists configmap/main
  exists vpa/web
  has_samples web-app 10000
  says "there is no Deployment system/main" ka install --remove --configmap system/main
}

@test "install takes over what its former field manager applied, and no manager's name begins with kubectl" {
  at_home install --image old --prometheus-token-secret prom --dry-run -o json |
    jq '.items[-1].spec.template.spec.securityContext.runAsUser = 65532' |
    kubectl apply --server-side --force-conflicts --field-manager kubectl-autoscale -f -
  at_home install --image new
  field_is deploy/settings '.spec.template.spec | [.volumes, .securityContext.runAsUser, .containers[0].image]' '[null,null,"new"]'
  eventually field_is replicaset '[.items[].spec.template.spec.containers[0].image] | sort' '["new","old"]'
  at_home reconfigure log-level=debug
  for object in deploy/settings configmap/settings pdb/settings crd/scalepolicies.kubectl-autoscale.dev; do
    field_is "$object" '[.metadata.managedFields[] | select(.subresource == null and .manager != "kube-controller-manager").manager] | unique' '["autoscale"]'
  done
}

@test "status counts a new VPA before the next heartbeat" {
  start_replica first
  eventually says "0 VPAs" at_home status
  add_vpa web
  WITHIN=15 eventually says "1 VPA," at_home status
}

@test "install prints everything with no cluster, and refuses what it should" {
  run -0 --separate-stderr env KUBECONFIG=/dev/null "$BINARY" install --image x --dry-run=client -o json
  assert_json "$output" '[.items[].kind] | unique == ["ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition",
    "Deployment", "Namespace", "PodDisruptionBudget", "Role", "RoleBinding", "ServiceAccount",
    "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]'
  run -2 ka install
  assert_contains "$output" "give one of --image IMAGE, --crds-only, --stop or --remove"
  run -2 ka install --image x --password hunter2
  assert_lacks "$output" hunter2
  run -2 ka install --image x --prometheus-address http://u:hunter2@prometheus.example
  assert_lacks "$output" hunter2
  run -0 --separate-stderr ka install --image x --address :1 --leader-elect=false --dry-run -o json
  assert_json "$output" '.items[-1].spec.template.spec.containers[0].args | length == 3'
}

@test "where the server cannot check who writes a query, edit may not write ScalePolicies" {
  add_fault 404 match=validatingadmissionpolicies
  run -0 --separate-stderr ka install --crds-only --server "$FAULT_PROXY" --dry-run=client -o json
  # shellcheck disable=SC2154 # bats' `run` sets stderr
  assert_contains "$stderr" "may not write ScalePolicies"
  assert_json "$output" '[.items[] | select(.metadata.name == "kubectl-autoscale:edit").rules[].resources[]] |
    length > 0 and all(. != "scalepolicies")'
  assert_lacks "$output" ValidatingAdmissionPolicy
}

can() { kubectl auth can-i --quiet --as "$@"; }

@test "permissions follow the engines, and users' roles gain our resources" {
  account=system:serviceaccount:$NS:settings
  at_home install --image x --engines vertical --replicas 1
  eventually can "$account" list pods -A
  for forbidden in "patch deployments --subresource scale" "create horizontalpodautoscalers" "patch nodes" "get secrets" \
    "patch configmaps/settings" "create pods --subresource eviction" "patch pods --subresource resize"; do
    read -r -a words <<<"$forbidden"
    not can "$account" "${words[@]}"
  done
  at_home reconfigure engines=horizontal
  says "the controller loses its flag --engines" at_home install --image x --replicas 1
  run -3 at_home status --check
  assert_contains "$output" "it is installed, but no pod of it leads"
  eventually can "$account" create horizontalpodautoscalers
  not can "$account" list verticalpodautoscalercheckpoints

  kubectl create rolebinding viewer --clusterrole view --user viewer
  kubectl create rolebinding editor --clusterrole edit --user editor
  eventually can viewer list scalepolicies
  eventually can editor create verticalpodautoscalers
  not can viewer create scalepolicies
}

@test "a controller gets no right to what only other engines use, or to Cluster API where it is elsewhere" {
  echo 'clusters: [{name: management}]' >"$BATS_TEST_TMPDIR/management"
  granted() {
    ka install --image x --dry-run -o json "$@" 2>/dev/null |
      jq -r '.items[] | select(.metadata.name | test(":.*:")).rules[]? | .resources[], .resourceNames[]?' | paste -sd ' '
  }
  assert_matches "$(granted --engines nodes)" 'machinedeployments.*karpenter'
  not assert_matches "$(granted --engines nodes --cloud-config "$BATS_TEST_TMPDIR/management" --prometheus-address a/b:1)" \
    'machine|deployments|cronjobs|vpa-|proxy'
  not assert_matches "$(granted)" 'configmaps|karpenter|vpa-updater|proxy'
}

# run_as_installed NS/NAME: starts the controller with its Deployment's arguments and its own service account.
run_as_installed() {
  local arguments
  mapfile -t arguments < <(NS=${1%/*} field "deploy/${1#*/}" '.spec.template.spec.containers[0].args[1:][]')
  write_kubeconfig "$LAB/${1/\//.}.account" "$(service_account_token "$1")"
  start_controller "${arguments[@]}" --advertise-address "$NODE_IP" --recommender-interval 300ms --shutdown-grace-period 0
}
sleeps() { prints 1 our_slices "$1" length && replicas_are "$1" 0; }

@test "install -n gives a controller with Roles alone, and its removal leaves other namespaces asleep" {
  ka install --crds-only
  team=$NS other=$NS-other
  account=system:serviceaccount:$team:kubectl-autoscale
  use_namespace "$other"
  add_sleeper web
  CONTROLLER=other start_waker --shutdown-grace-period 0
  NS=$team
  add_sleeper web
  add_busy_app sized
  install=(ka install --image x -n "$team" --replicas 1)
  eventually says "horizontal:" ka status
  NS=kubectl-autoscale add_deployment kubectl-autoscale 0
  says "runs the horizontal engine in all namespaces already" "${install[@]}"
  NS=kubectl-autoscale delete deploy/kubectl-autoscale
  run -2 "${install[@]}" --engines nodes
  run -1 ka install --image x -n absent
  assert_contains "$output" "check its name, or create it first"
  run -2 ka install --image x -n kubectl-autoscale
  run -0 --separate-stderr "${install[@]}" --prometheus-address "$other/prometheus:9090" -o json
  assert_json "$output" '[.items[].kind] | unique == ["Deployment", "PodDisruptionBudget", "Role", "RoleBinding", "ServiceAccount"]'
  eventually can "$account" get services/prometheus:9090 --subresource proxy -n "$other"
  not can "$account" get services/another:80 --subresource proxy -n "$other"
  not can "$account" list pods -n "$other"

  run_as_installed "$team/kubectl-autoscale"
  eventually target_is sized "$BUSY_TARGET"
  eventually sleeps web
  NS=$other eventually sleeps web
  eventually ka status --check --configmap "$team/kubectl-autoscale"
  stop_controller
  CONTROLLER=other stop_controller
  run -1 ka install --image x --configmap "$team/kubectl-autoscale"
  assert_contains "$output" "give -n $team"

  says "role.rbac.authorization.k8s.io/kubectl-autoscale:$team:kubectl-autoscale:prometheus deleted" "${install[@]}"
  replicas_are web 0
  "${install[@]}" --engines vertical
  replicas_are web 1
  ka install --remove -n "$team"
  prints '' kubectl get roles,rolebindings -n "$team" -o name
  NS=$other sleeps web
}

# bats test_tags=tsan
@test "of two replicas one writes, and on SIGTERM the other takes over without waiting for the Lease to lapse" {
  add_busy_app web
  long_lease=(--leader-elect-lease-duration 1h)
  start_replica a "${long_lease[@]}"
  eventually leads a
  start_replica b "${long_lease[@]}"
  CONTROLLER=b eventually controller_logged "standing by"
  CONTROLLER=b eventually controller_get /readyz
  eventually has_samples web-app 4
  prints 0 writes_of b
  run -1 at_home run --once
  assert_contains "$output" "is running and leads"

  CONTROLLER=a stop_controller
  saved=$(samples_in web-app)
  eventually leads b
  eventually has_samples web-app $((saved + 1))
  eventually says "leader $(field lease/settings .spec.holderIdentity)," at_home status
  CONTROLLER=b stop_controller
  field_is lease/settings '.spec | "\(.holderIdentity)/\(.leaseTransitions)"' /1
  says "no controller is running; the last one stopped" at_home status
}

@test "after kill -9 the other replica takes over when the Lease lapses" {
  start_replica a "${SHORT_LEASE[@]}"
  eventually leads a
  start_replica b "${SHORT_LEASE[@]}"
  CONTROLLER=a kill_controller
  eventually leads b
}

# bats test_tags=tsan
@test "a leader that cannot renew stops writing before the other starts" {
  add_busy_app web
  start_replica a "${SHORT_LEASE[@]}" --server "$FAULT_PROXY"
  eventually has_samples web-app 2
  start_replica b "${SHORT_LEASE[@]}"
  CONTROLLER=b eventually controller_logged "standing by"
  forget_requests
  add_fault stall 'match=PATCH .*/leases/'
  eventually leads b
  CONTROLLER=a eventually controller_logged "lost the Lease"
  CONTROLLER=b eventually metric_reaches 'decisions_total.*checkpoint_written' 1
  # In the server's log, the last write before the Lease changed hands precedes that by most of the safety gap.
  gap=$(jq -Rn --arg acquired "$(field lease/settings .spec.acquireTime)" '
    def seconds: (.[:19] + "Z" | fromdate) + (.[19:26] | "0" + . | tonumber);
    ($acquired | seconds) as $at | [inputs | fromjson? | select(.verb == "patch" and (.requestURI | test("checkpoints")))
      | .requestReceivedTimestamp | seconds | select(. < $at)] | $at - (max // 0)' "$LAB/audit.log")
  assert_between "$gap" 1 1e10
  clear_faults
  written=$(writes_of a)
  CONTROLLER=b after_passes 3
  prints "$written" writes_of a
}

# bats test_tags=tsan
@test "probes and metrics answer past idle clients, and /healthz fails while an engine is stuck" {
  add_busy_app web
  start_controller --configmap "$NS/settings" -n "$NS" --server "$FAULT_PROXY" --recommender-interval 300ms --max-inactivity 2s
  eventually target_is web "$BUSY_TARGET"
  address=$(controller_address)
  for _ in {1..100}; do
    exec {idle}<>"/dev/tcp/${address%:*}/${address#*:}"
    printf 'GET /hea' >&"$idle"
  done
  prints ok controller_get /readyz
  eventually prints ok controller_get /health-check
  not controller_get /nothing
  page=$(controller_get /metrics)
  promtool check metrics <<<"$page"
  for series in 'last_activity_timestamp_seconds{engine="controller",step="reconfigure"}' 'errors_total{engine="vertical"}' \
    'step_duration_seconds_count{engine="vertical",step="load_metrics"}' 'api_requests_total{method="GET",code="200"}' \
    'decisions_total{engine="vertical",decision="status_written"}'; do
    assert_contains "$page" "kubectl_autoscale_$series"
  done
  run -1 at_home run --address "$address"
  assert_contains "$output" "choose another with --address"

  add_fault stall match=metrics.k8s.io
  eventually says "the vertical engine is stuck" controller_get /healthz
  clear_faults
  eventually controller_get /healthz
}

@test "/readyz fails while the credential plugin does, though the watches stay open" {
  token=$BATS_TEST_TMPDIR/token
  controller_kubeconfig "$NS/settings"
  service_account_token "$NS/settings" | jq -R '{apiVersion: "client.authentication.k8s.io/v1", kind: "ExecCredential",
    status: {token: ., expirationTimestamp: "2000-01-01T00:00:00Z"}}' >"$token"
  kubectl config view --raw -o json | jq --arg token "$token" '.users[].user = {exec: {command: "cat", args: [$token],
    apiVersion: "client.authentication.k8s.io/v1", interactiveMode: "Never"}}' >"$BATS_TEST_TMPDIR/plugin"
  start_replica a --kubeconfig "$BATS_TEST_TMPDIR/plugin" --leader-elect-retry-period 200ms
  CONTROLLER=a eventually controller_get /readyz
  mv "$token" "$token.away"
  CONTROLLER=a WITHIN=20 eventually says "there are no credentials" controller_get /readyz
  CONTROLLER=a not controller_get /readyz
  mv "$token.away" "$token"
  CONTROLLER=a eventually controller_get /readyz
}

@test "SIGTERM ends a controller whose server has stalled" {
  add_busy_app web
  start_replica a --server "$FAULT_PROXY" --request-timeout 1h
  eventually target_is web "$BUSY_TARGET"
  add_fault stall
  eventually fault_fired
  CONTROLLER=a stop_controller
}

# A root that holds the binary and the service account's files, read-only, with the binary as PID 1 and not as root.
@test "it runs alone in a read-only root, survives a token rotation, and stops as PID 1" {
  add_busy_app web
  controller_kubeconfig "$NS/settings" vertical
  root=$LAB/root
  secrets=$root/var/run/secrets/kubernetes.io/serviceaccount
  mkdir -p "$secrets"
  cp "$BINARY" "$root/kubectl-autoscale"
  cp "$LAB/ca.crt" "$secrets"
  echo -n "$NS" >"$secrets/namespace"
  service_account_token "$NS/settings" >"$secrets/token"
  chmod -R a+rX "$root"
  # shellcheck disable=SC2016 # for the inner shell
  spawn bare unshare --mount sh -c 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" &&
    exec env -i KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=6443 \
      "$(command -v unshare)" --pid --kill-child --map-user 65532 --map-group 65532 --root "$0" /kubectl-autoscale "$@"' \
    "$root" run --leader-elect --configmap "$NS/settings" --engines vertical --address 127.0.0.1:8942 \
    --recommender-interval 300ms --checkpoints-interval 24h
  eventually target_is web "$BUSY_TARGET"
  pid=$(pgrep -P "$(pid_of bare)")
  assert_matches "$(grep NSpid "/proc/$pid/status")" '[[:space:]]1$'
  assert_matches "$(<"/proc/$pid/uid_map")" '^ *65532 '

  # Making the account anew revokes the old token, once the server's ten-second cache lets go of it.
  old_token=$(<"$secrets/token")
  delete serviceaccount/settings
  create serviceaccount '{"metadata": {"name": "settings"}}'
  service_account_token "$NS/settings" | replace_file "$secrets/token"
  eventually not api_allows "$old_token" /api/v1/pods
  merge vpa/web '{"spec": {"resourcePolicy": {"containerPolicies": [{"containerName": "*", "minAllowed": {"cpu": "2"}}]}}}'
  eventually target_is web "app 2 380258472"

  kill -TERM "$pid"
  eventually has_ended bare
  prints 0 exit_status_of bare
  has_samples web-app 4
  field_is lease/settings .spec.holderIdentity ""
}

@test "the chart and install give the same objects, and refuse the same secrets" {
  echo 'clusters: [{name: management}]' >"$BATS_TEST_TMPDIR/management"
  chart_agrees '{}'
  chart_agrees '{readOnly: true, engines: [vertical, horizontal, resize, nodes]}' --read-only --engines vertical,horizontal,resize,nodes
  chart_agrees '{watchNamespace: shop, crds: false, engines: [resize, horizontal], prometheus: {address: "m/https:thanos:web/x"}}' \
    -n shop --engines resize,horizontal --prometheus-address m/https:thanos:web/x
  chart_agrees '{engines: [nodes], managementCluster: {kubeconfigSecret: {name: main-cloud-config}}, prometheus: {address: "m/p:1"},
    settings: {nodes: ["0:3:a", "1:2:b"], expander: [price, most-pods], settings: {nodeGroups: []}}}' \
    --engines nodes --cloud-config "$BATS_TEST_TMPDIR/management" --prometheus-address m/p:1 \
    --expander price,most-pods --nodes 0:3:a --nodes 1:2:b --settings '{"nodeGroups":[]}'
  # shellcheck disable=SC2016 # for the kubelet
  chart_agrees '{replicas: 3, prometheus: {tenant: shop, tokenSecret: {name: t}, headerSecrets: [{header: A, name: s, key: a},
      {header: B, name: s, key: b}]}, settings: {enable-scale-to-zero: false, leader-elect-resource-name: lock,
      oom-min-bump-up-bytes: 209715200, prometheus-selector: "a=\"$(B)\"", shutdown-grace-period: 1m30s}}' \
    --replicas 3 --prometheus-token-secret t --prometheus-header-secret A=s/a --prometheus-header-secret B=s/b \
    --prometheus-header 'X-Scope-OrgID: shop' --enable-scale-to-zero=false --leader-elect-resource-name lock \
    --oom-min-bump-up-bytes 209715200 --prometheus-selector 'a="$(B)"' --shutdown-grace-period 1m30s

  for values in '{settings: {password: x}}' '{settings: {prometheus-header: x}}' '{settings: {stabel-window: 1m}}' \
    '{prometheus: {address: "http://u:x@prometheus.example"}}' '{engines: [nodes], watchNamespace: shop}' '{engines: [all]}'; do
    run -1 chart_objects "$values"
    assert_matches "$output" 'schema|holds a password|whole cluster'
  done
}

@test "the chart places its pods as told, and promtool accepts its alerts and sees them fire" {
  objects=$(chart_objects '{resources: {limits: {memory: 1Gi}}, tolerations: [{operator: Exists}],
    serviceMonitor: {enabled: true, labels: {release: metrics}}, prometheusRule: {enabled: true}}')
  assert_json "$objects" 'INDEX(.kind) | .Deployment.spec.template as $pod
    | $pod.spec.tolerations == [{operator: "Exists"}]
    and ($pod.spec.containers[0].resources | .limits.memory == "1Gi" and .requests.cpu != null)
    and .Service.spec.selector == $pod.metadata.labels and .ServiceMonitor.spec.selector.matchLabels == .Service.metadata.labels
    and .ServiceMonitor.metadata.labels.release == "metrics"
    and (.ServiceMonitor.spec.endpoints[0] | .port == "http" and .relabelings[0].replacement == "system/main")'
  cd "$BATS_TEST_TMPDIR"
  jq '.[] | select(.kind == "PrometheusRule").spec' <<<"$objects" >rules.json
  # shellcheck disable=SC2153 # the library sets ROOT
  promtool check rules "$ROOT/packaging/alerts.yaml" rules.json
  cp "$ROOT/tests/cases/alerts.yaml" .
  promtool test rules alerts.yaml
  metrics=$(grep -oP 'kubectl_autoscale_\K\w+' rules.json)
  for metric in $metrics; do grep -qaF "$metric" "$BINARY"; done
}

@test "helm install gives a controller that works under its own account, and nothing is left asleep without one" {
  ka install --crds-only --dry-run -o json | kubectl delete --ignore-not-found -f -
  eventually says "lacks the CRD scalepolicies" ka install --image x -n "$NS" --dry-run=server
  crd_version=$(field crd/verticalpodautoscalers.autoscaling.k8s.io .metadata.resourceVersion)
  release=(main "$CHART" -n "$NS" --set image.repository=images.example/autoscale --set replicas=1)
  helm install "${release[@]}"
  field_is crd/verticalpodautoscalers.autoscaling.k8s.io .metadata.resourceVersion "$crd_version"
  eventually ready_replicas_are main 1
  eventually add_policy main '{minReplicas: 1, maxReplicas: 1, paused: true}'
  add_busy_app sized
  for name in upgrade delete; do
    add_sleeper "$name"
    run_as_installed "$NS/main"
    eventually target_is sized "$BUSY_TARGET"
    eventually sleeps "$name"
    stop_controller
    assert_lacks "$(controller_log)" orbidden
    if [[ $name == upgrade ]]; then
      helm_with_job main-upgrade upgrade "${release[@]}" --set readOnly=true
      field_is deploy/main '.spec.template.spec.containers[0].args | index("--read-only") != null' true
      helm upgrade "${release[@]}"
    else
      helm_with_job main-delete uninstall main -n "$NS"
    fi
    replicas_are "$name" 1
    has_no_slice "$name"
  done
  is_gone serviceaccount/main
  exists scalepolicy/delete
}
