# One question has one answer: `recommend`, the VPA's status and the resize engine, on seeded random workloads.

load lib/all

setup_file() {
  cluster_up kcm kubelet metrics
  install_vpa_crds
}

setup() { use_namespace; }

WORKLOADS=8
# Memory is in whole MiB, as a pod's requests are.
SETTINGS=(recommendation-margin-fraction=0.4 cpu-integer-post-processor-enabled=true feature-gates=PerVPAConfig=true
  round-memory-bytes=1048576)
AS_LINE='"\($name)/\(.containerName // .name) \((.target // .resources.requests) | "\(.cpu) \(.memory)")"'

# shellcheck disable=SC2016
in_status() { field vpa '[.items[] | .metadata.name as $name | .status.recommendation.containerRecommendations[] | '"$AS_LINE"'] | sort[]'; }
# shellcheck disable=SC2016
in_pods() { field pod '[.items[] | .metadata.labels.app as $name | .spec.containers[] | '"$AS_LINE"'] | sort[]'; }
# shellcheck disable=SC2016
in_recommend() {
  ka recommend --configmap "$NS/settings" --source checkpoints -o json |
    jq -r '[.items[] | .name as $name | .containerRecommendations[] | '"$AS_LINE"'] | sort[]'
}

# agree SEED SETTING...
agree() {
  set_usage w absent=true
  python3 "$STANDINS/random_vpas.py" "$1" "$WORKLOADS" | kubectl create --validate=false -f - >/dev/null
  eventually field_is pod '[.items[] | select(.status.phase == "Running")] | length' "$WORKLOADS"
  ka reconfigure --configmap "$NS/settings" "${SETTINGS[@]}" "${@:2}"
  for workload in w1 w4; do
    kubectl patch pod "$(pods_of "$workload")" --subresource resize -p '{"spec": {"containers": [{"name": "app", "resources": {"requests": {"memory": "1Gi"}}}]}}'
    eventually field_is "pod/$(pods_of "$workload")" '.status.containerStatuses[0].resources.requests.memory' 1Gi
    oom_kill "$(pods_of "$workload")"
    eventually field_is "pod/$(pods_of "$workload")" '.status.containerStatuses[0] | .restartCount == 1 and .ready' true
  done
  local advised
  advised=$(in_recommend)
  assert_between "$(wc -l <<<"$advised")" "$WORKLOADS" $((2 * WORKLOADS))
  start_controller -n "$NS" --configmap "$NS/settings" --engines vertical,resize --recommender-interval 300ms --updater-interval 300ms \
    --min-change-fraction 0
  eventually prints "$advised" in_status
  eventually prints "$advised" in_pods
  # A kill must not count again at the size that cleared it.
  stop_controller
  ka run --once -n "$NS" --configmap "$NS/settings" --engines vertical
  prints "$advised" in_status
  prints "$advised" in_recommend
}

@test "all routes agree under the VPA recommender's rule" { agree 1 strategy=vpa; }

@test "all routes agree under the peak rule" { agree 2 strategy=peak; }

@test "all routes agree under the default rule" { agree 3; }
