# One plan of the nodes engine, from its cached records, for 1,000 nodes and 30,000 pods, and for ten times as many.
# nodes.c describes the pods and gives the best of three runs, on one core. The sizes take turns, because the speed of
# a shared machine drifts, and each figure is the median of the rounds.
rounds=7

# scenario NAME WORDS CHECK: CHECK is about the nodes to add and remove, so that a plan cannot be fast by doing nothing.
scenario() {
  local small large added removed
  for _ in $(seq "$rounds"); do
    read -r small added removed < <("$ROOT/build/bench/programs/nodes" "$1" 1000)
    (($3)) || fail "$1: the plan adds $added nodes and removes $removed"
    read -r large _ < <("$ROOT/build/bench/programs/nodes" "$1" 10000)
    echo "$small $large"
  done >"$LAB/timings"
  figure "Node plan, 1,000 nodes and 30,000 pods: $2" "$(median \$1)" s at-most 0.5
  figure "The same at ten times the size: cost" "$(median "\$2 / \$1")" times at-most 15
}

scenario burst "all pods pending, from zero" 'added >= 900 && added <= 1100'
scenario burst-sets "the same, with anti-affinity to sets of labels" 'added >= 900 && added <= 1100'
scenario underused "every node underused" 'removed >= 600'
scenario underused-sets "the same, with anti-affinity to sets of labels" 'removed >= 600'
scenario pinned "every node underused, but held by a host port" 'removed == 0'
scenario full "nodes full, 1,000 pods pending and 1,000 hopeless" 'added >= 110 && added <= 145'
