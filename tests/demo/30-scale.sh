title "Scaling on load: a burst, and back to zero"
cluster_up kcm kubelet prometheus
ka install --crds-only >/dev/null
use_namespace kubectl-autoscale
use_namespace shop
add_deployment api 1
set_series requests_in_flight 5
start_controller --engines horizontal --prometheus-address "$PROMETHEUS_URL"
eventually says '0 ScalePolicies' ka status

narrate "Try the policy on recorded load first. That needs no cluster."
cd "$LAB" || exit
seq 0 15 1800 | awk 'BEGIN { print "second,value" }
  { print $1 "," ($1 < 400 ? 20 + $1 / 10 : $1 < 700 ? 240 : $1 < 1200 ? (1200 - $1) / 5 : 0) }' >trace.csv
show 'kubectl autoscale scale --simulate -f trace.csv --target 10 -o wide'

narrate "Then put it in force. The windows are short here, so that you need not wait."
show 'kubectl autoscale scale deploy/api --min 0 --max 20 --target 10 --query "sum(requests_in_flight)" \
    --stable-window 6s --scale-to-zero-grace-period 4s'
eventually condition_is scalepolicy/api LoadKnown True

narrate "A burst: 80 requests are in flight."
set_series requests_in_flight 80
eventually field_is scalepolicy/api .status.readyReplicas 12
show 'kubectl autoscale status deploy/api'

narrate "The traffic stops, and the pods go."
set_series requests_in_flight 0
eventually field_is scalepolicy/api .status.replicas 0
show 'kubectl autoscale status deploy/api'
show 'kubectl get scalepolicies'
stop_controller
