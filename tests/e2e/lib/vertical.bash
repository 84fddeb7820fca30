# For tests of the vertical engine and of the controller around it.

# once FLAG...: one pass in $NS, under the installed service account.
once() { KUBECONFIG=$(controller_kubeconfig) ka run --once --engines vertical -n "$NS" "$@"; }

# target_of VPA: prints "CONTAINER CPU MEMORY" for each recommendation.
target_of() { field "vpa/$1" '.status.recommendation.containerRecommendations[]? | "\(.containerName) \(.target.cpu) \(.target.memory)"'; }
target_is() { prints "$2" target_of "$1"; } # VPA TEXT

samples_in() { field "checkpoint/$1" .status.totalSamplesCount; }
has_samples() { assert_between "$(samples_in "$1")" "$2" 1e9; } # CHECKPOINT LEAST

# add_busy_app NAME: a Deployment of two ready pods and its VPA, which asks for upstream's figures. Its target will be $BUSY_TARGET.
export BUSY_TARGET="app 296m 380258472"
add_busy_app() {
  set_usage "$1" cpu=250m memory=300Mi
  add_deployment "$1" 2
  eventually ready_replicas_are "$1" 2
  eventually says "\"$1-" api GET "/apis/metrics.k8s.io/v1beta1/namespaces/$NS/pods"
  add_vpa "$1" '.metadata.annotations["kubectl-autoscale.dev/strategy"] = "vpa" | '"${2:-.}"
}

# add_checkpoint VPA CONTAINER [EDIT]: a week of history whose target is $STORED_TARGET, and which a few samples cannot move.
export STORED_TARGET="1168m 1238659775"
add_checkpoint() {
  create checkpoint "$(jq -n --arg vpa "$1" --arg container "$2" '(now | floor) as $now
    | {referenceTimestamp: (($now / 86400 | floor) * 86400 | todate), totalWeight: 1e6} as $histogram | {
      apiVersion: "autoscaling.k8s.io/v1", kind: "VerticalPodAutoscalerCheckpoint", metadata: {name: "\($vpa)-\($container)"},
      spec: {vpaObjectName: $vpa, containerName: $container},
      status: {version: "v3", firstSampleStart: ($now - 7 * 86400 | todate), lastSampleStart: ($now - 60 | todate),
        totalSamplesCount: 10000, cpuHistogram: ($histogram + {bucketWeights: {"36": 10000}}),
        memoryHistogram: ($histogram + {bucketWeights: {"37": 10000}})}} | '"${3:-.}")"
}

passes() { controller_metric 'step_duration_seconds_count.*"vertical",step="pass"'; }
passes_reach() { metric_reaches 'step_duration_seconds_count.*"vertical",step="pass"' "$1"; }

# after_passes N: waits until the vertical engine has done that many more.
after_passes() {
  eventually passes_reach 1
  eventually passes_reach $(($(passes) + $1))
}
