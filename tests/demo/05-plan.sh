title "The plan: what is the advice worth?"
narrate "Starting a real etcd and API server, with a made-up company's 21 nodes and eight days of its usage."
cluster_up
python3 "$STANDINS/sample_cluster.py" "$LAB"
cd "$LAB" || exit

narrate "It only reads, and nothing of ours is installed. Usage would usually come from the cluster's Prometheus."
show 'kubectl autoscale plan -A -f usage.csv --prices prices.csv --by label=team'
narrate "The same as one page to send, with each workload's usage drawn against its old and new size."
show 'kubectl autoscale plan -A -f usage.csv --prices prices.csv --by label=team -o html >plan.html'
narrate "It is in $LAB/plan.html."
