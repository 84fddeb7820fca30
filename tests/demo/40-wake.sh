source "$ROOT/tests/e2e/lib/wake.bash"
title "A sleeping service answers a request"
cluster_up kcm kubelet proxy
install_policy_crd
add_deployment web 1 "$(pod_note ready-after 1)"
add_service web
set_pod_metrics web "requests_in_flight 0"
start_waker
eventually says "horizontal: last pass" ka status

narrate "A plain Deployment behind a plain Service. The windows are shortened to seconds for this demo."
show "kubectl autoscale scale deploy/web --min 0 --max 5 --target 10 --scrape http --metric requests_in_flight --wake-service web"
narrate "Nobody calls. The controller joins the Service, and then the last pod goes."
eventually replicas_are web 0
eventually prints "" pods_of web
eventually says leeping ka status deploy/web
show "kubectl get deployments,endpointslices"
show "kubectl autoscale status deploy/web"

narrate "The next connection is held while a pod starts, which takes this one a second."
eventually not says "__10.244.1." nft list ruleset
show "curl -sS -w 'HTTP %{http_code} after %{time_total} s\n' http://$(ip_of web)/"
eventually has_no_slice web
eventually says "cold start" ka status deploy/web
narrate "The Service leads to its own pod again, and the controller is out of the path."
show "kubectl autoscale status deploy/web"
