# tests/cases/stored/cluster.jsonl is what the first release left behind: its installation, a policy of each kind, a
# workload asleep behind a Service, a VPA with two days of history, and a size that `--apply` had set.
load lib/all
load lib/recommend
load lib/wake

setup_file() { cluster_up kcm kubelet metrics; }

history_of() { field "checkpoint/$1" '.status | [.firstSampleStart, (.memoryHistogram.bucketWeights | keys)]'; }
has_more_samples_than() { assert_between "$(field checkpoint/sized-app .status.totalSamplesCount)" $(($1 + 1)) 1e9; }

@test "after an upgrade every policy is served, and no history is lost" {
  use_namespace shop
  set_usage cpu cpu=1m
  set_usage sized cpu=250m memory=300Mi
  set_pod_metrics asleep "busy 1"
  set_pod_metrics busy "busy share(25)"
  timeout 60 python3 "$STANDINS/restore.py" "$ROOT/tests/cases/stored/cluster.jsonl"
  history=$(history_of sized-app) hpa=$(field hpa/cpu .metadata.uid)
  samples=$(field checkpoint/sized-app .status.totalSamplesCount)

  ka install --image images.example/kubectl-autoscale:2 --engines vertical,horizontal,resize
  write_kubeconfig "$LAB/account" "$(service_account_token kubectl-autoscale/kubectl-autoscale)"
  KUBECONFIG=$LAB/account spawn controller "$BINARY" run --engines vertical,horizontal,resize --leader-elect \
    --address "$(controller_address)" --advertise-address "$NODE_IP"
  eventually controller_get /readyz
  eventually has_more_samples_than "$samples"
  assert_eq "$(history_of sized-app)" "$history"
  says 0.3 ka reconfigure recommendation-margin-fraction
  field_is deploy '[.items[] | "\(.metadata.name) \(.spec.replicas)"] | join(", ")' \
    "asleep 0, busy 4, cpu 2, fixed 3, paused 1, sized 1"

  set_replicas_as kubectl fixed 1
  merge scalepolicy/cpu '{"spec": {"maxReplicas": 7}}'
  set_pod_metrics busy "busy share(60)"
  eventually replicas_are fixed 3
  eventually field_is hpa '[.items[] | .metadata.uid, .spec.maxReplicas] | join(" ")' "$hpa 7"
  eventually replicas_are busy 9
  eventually fetch "http://$NODE_IP:$(door_of asleep)/"
  replicas_are asleep 1
  ka recommend deploy/sized --undo --yes
  prints "100m/- 128Mi/-" resources_of deploy/sized

  not controller_logged forbidden
  stop_controller
}
