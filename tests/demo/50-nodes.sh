source "$ROOT/tests/e2e/lib/nodes.bash"

title "Nodes: a group grows for pending pods, and shrinks when they leave"
narrate "The scheduler and the controller-manager are real. A stand-in for Cluster API turns Machines into Nodes."
cluster_up kcm scheduler kubelet capi
use_namespace shop
add_group workers 1 1:2
eventually node_count_is workers 1
add_workload web 10 1
eventually prints 6 field pod '[.items[].status.conditions[]? | select(.reason == "Unschedulable")] | length'
eventually says ScaleUp ka status nodes

narrate "Ten pods of one CPU each, and one node of four. With no controller yet, this is what would happen."
show 'kubectl autoscale status nodes'

narrate "The controller, with its ten-minute waits cut short."
styled 1 "\$ kubectl autoscale run ${HASTY[*]:0:6} ... &"
start_controller "${HASTY[@]}"
eventually ready_replicas_are web 8
narrate "The group has reached its maximum. Raise that, with no restart."
show 'kubectl autoscale reconfigure --nodes 1:5:workers --wait'
eventually ready_replicas_are web 10
show 'kubectl autoscale status nodes'

narrate "The load falls, but a disruption budget forbids moving what is left."
add_budget web 0
eventually field_is pdb/web .status.expectedPods 10
show 'kubectl scale deploy/web --replicas 3'
eventually says "allows no disruption" ka status nodes
eventually not says Leaving ka status nodes
show 'kubectl autoscale status nodes'

narrate "Once it allows one, nodes are drained and removed down to the minimum."
show "kubectl patch pdb/web --type merge -p '{\"spec\": {\"maxUnavailable\": 1}}'"
eventually node_count_is workers 1
eventually ready_replicas_are web 3
show 'kubectl autoscale status nodes'
none_lost
