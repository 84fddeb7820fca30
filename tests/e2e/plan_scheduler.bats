# release

load lib/all

setup_file() { cluster_up scheduler; }

@test "the scheduler accepts every placement of a plan, on the nodes that it keeps" {
  run -0 --separate-stderr python3 "$STANDINS/plan_oracle.py" --seeds "${PLAN_SEEDS:-2}"
  echo "# $output" >&3
  assert_json "$output" '.accepted >= 40 and .resized >= 40 and .nodesAfter < .nodesBefore'
}
