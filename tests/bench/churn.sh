# 100,000 pods come and go: the 1,000 pods of 200 VPAs are replaced 100 times, with a pass every 2 s. Memory counts as
# settled after the first tenth.
rounds=${ROUNDS:-100}

# churn ROUNDS: then prints the RSS, after two more passes.
churn() {
  for _ in $(seq "$1"); do
    seed_fleet churn --workloads 200
    forget_requests
  done
  eventually passes_reach 2
  memory_mib controller
}

cluster_up metrics
ka install --crds-only >/dev/null
seed_fleet --workloads 200 --vpas
start_controller --recommender-interval 2s
settled=$(churn $((rounds / 10)))
ended=$(churn $((rounds - rounds / 10)))
figure "$rounds,000 pods come and go: RSS when settled" "$settled" MiB
figure "$rounds,000 pods come and go: RSS at the end, of that" "$ended / $settled" x at-most 1.1
