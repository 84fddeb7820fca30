# `status nodes` and the fit check, on a cluster with the real scheduler and no Cluster API.
# FIT_SEEDS=N compares N random clusters of 80 pods each, instead of one.
load lib/all

setup_file() { cluster_up scheduler; }

@test "the fit check agrees with the scheduler on random pods and nodes" {
  run -0 python3 "$STANDINS/fit_oracle.py" --seeds "${FIT_SEEDS:-1}"
  echo "# $output" >&3
  # Both verdicts, and many kinds of obstacle, must have come up.
  assert_json "$output" '.placed >= 15 and .refused >= 15 and length >= 10'
}

@test "status nodes shows utilisation with no controller and no Cluster API, and only reads" {
  add_node a 4 16Gi '.metadata.labels += {tier: "x", "eks.amazonaws.com/nodegroup": "general"}'
  add_node b 4 16Gi
  create pod '{"metadata": {"name": "p"}, "spec": {"nodeName": "a",
    "containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": "1", "memory": "12Gi"}}}]}}'
  forget_requests
  run -0 --separate-stderr ka status nodes --check
  assert_matches "$output" 'a +general +25% +75% +1 +Unmanaged +in no node group'
  assert_matches "$output" 'general +1 .*not in Cluster API'
  assert_contains "${stderr:?}" "Cluster API is not installed"
  assert_eq "$(writes)" ""
  prints node/a ka status nodes -l tier=x -o name
  assert_json "$(ka status nodes -o json)" '.nodes[0] | .utilization == 0.75 and .requested.memory == "12Gi"'
  assert_json "$(ka status nodes -o json)" '[.groups[] | [.name, .size]] == [["general", 1], ["nodes", 1]]'
  says "a,general,25%,75%,1," ka status nodes -o csv
  prints node/b ka status node/b -o name
  run -1 ka status nodes c
  run -2 ka status nodes a b

  create /apis/rbac.authorization.k8s.io/v1/clusterroles '{"metadata": {"name": "reader"}, "rules": [{"verbs": ["list"],
    "apiGroups": ["", "apps", "batch", "policy"], "resources": ["nodes", "pods", "replicasets", "replicationcontrollers",
    "statefulsets", "daemonsets", "jobs", "poddisruptionbudgets"]}]}'
  kubectl create clusterrolebinding reader --clusterrole reader --user reader
  eventually says "you may not list namespaces" ka status nodes --as reader
  run -0 ka status nodes --as reader
  run -1 ka status nodes --as nobody
  assert_contains "$output" forbidden

  spawn watcher "$BINARY" status nodes --watch
  eventually logged watcher '^b '
  add_node c
  eventually logged watcher '^c '
  stop watcher
}

@test "the engine says when Cluster API is missing" {
  start_controller --engines nodes
  eventually controller_logged "Cluster API is not installed .* give --cloud-config"
  run -1 ka run --once --engines nodes --clusterapi-cloud-config-authoritative
  assert_contains "$output" "outside a pod, give --cloud-config"
}
