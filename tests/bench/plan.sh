# `plan` without its reading: how tightly it packs (see packing.py), and what a large cluster costs (see plan.c).
# needs: cbc:coinor-cbc
program=$ROOT/build/bench/programs/plan

python3 "$ROOT/tests/bench/packing.py" "$program" ${DATA:+"$DATA/openb"} >"$LAB/packing" 2>"$LAB/packing.log" ||
  fail "$(tail -3 "$LAB/packing.log")"
while IFS=$'\t' read -r family mean worst misses; do
  figure "Packing, $family: mean excess (worst $worst%)" "$mean" %
  figure "The same: clusters that are off by over 3% and over one node" "$misses" clusters at-most 0
done <"$LAB/packing"

for _ in 1 2 3; do
  read -r seconds mib nodes quietest staying < <("$program" fleet 1000)
  ((nodes > 450 && nodes < 650 && quietest < nodes && staying == 0)) || fail "the plan keeps $nodes nodes"
  echo "$seconds $mib $("$program" fleet 10000)"
done >"$LAB/timings"
figure "Plan, 1,000 nodes and 30,000 pods: CPU" "$(median \$1)" s at-most 2
figure "The same: peak memory, with the records and the usage logs" "$(median \$2)" MiB at-most 100
figure "The same at ten times the size: CPU" "$(median "\$3 / \$1")" times at-most 12
figure "The same at ten times the size: memory" "$(median "\$4 / \$2")" times at-most 12
