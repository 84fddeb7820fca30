title "Acting on recommendations, with no webhook"
source "$ROOT/tests/e2e/lib/recommend.bash"
cluster_up kcm kubelet metrics
install_vpa_crds >/dev/null
use_namespace shop
for name in web checkout; do
  set_usage $name cpu=250m memory=400Mi
  add_vpa $name
  add_checkpoint $name app 168
done
add_deployment web 2 "$(sized 2 4 2Gi 2Gi)"
add_deployment checkout 2 "$(sized 1 - 256Mi 512Mi)"
add_hpa checkout "$CPU_AT_70"
merge hpa/checkout '{"spec": {"minReplicas": 2}}'
eventually ready_replicas_are web 2

narrate "For those who deploy from git: a patch that kustomize takes as it is. Limits keep their ratio."
show 'kubectl autoscale recommend deploy/web -o patch'
narrate "Or change the cluster. An HPA scales checkout on CPU utilisation, so its CPU is left alone."
show 'kubectl autoscale recommend deploy/checkout --apply --yes'
show 'kubectl autoscale recommend deploy/checkout --undo --yes'

narrate "The resize engine changes running pods instead: the same pods, with no restart."
pods="kubectl get pods -l app=web -o 'custom-columns=NAME:.metadata.name,RESTARTS:..restartCount,REQUESTS:.spec..requests'"
show "$pods"
show "kubectl patch vpa web --type merge -p '{\"spec\": {\"updatePolicy\": {\"updateMode\": \"InPlace\"}}}'"
styled 1 "\$ kubectl autoscale run --engines vertical,resize &"
start_controller --engines vertical,resize
eventually field_is "/api/v1/namespaces/$NS/pods?labelSelector=app%3Dweb" '[.items[].spec.containers[0].resources.requests.memory] | unique' '["459Mi"]'
show "$pods"
