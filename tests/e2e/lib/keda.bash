# A stand-in for KEDA, with one ScaledObject that has one Prometheus trigger.

scaled_objects() { echo "/apis/keda.sh/v1alpha1/namespaces/$NS/scaledobjects"; }

# add_scaled_object DEPLOYMENT QUERY THRESHOLD: with the HPA that KEDA would make. Nothing serves that HPA's metric, so
# the stand-in sets the count in its place.
add_scaled_object() {
  jq -n '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "scaledobjects.keda.sh"},
    spec: {group: "keda.sh", scope: "Namespaced", names: {plural: "scaledobjects", kind: "ScaledObject"}, versions: [{
      name: "v1alpha1", served: true, storage: true,
      schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' >"$LAB/keda.json"
  apply_crds "$LAB/keda.json"
  create "$(scaled_objects)" "$(jq -n --arg name "$1" --arg query "$2" --arg threshold "$3" --arg address "$PROMETHEUS_URL" '{
    apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", metadata: {name: $name, finalizers: ["finalizer.keda.sh"]},
    status: {conditions: [{type: "Active", status: "True"}]},
    spec: {scaleTargetRef: {name: $name}, advanced: {restoreToOriginalReplicaCount: true,
        horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}},
      triggers: [{type: "prometheus", metadata: {serverAddress: $address, query: $query, threshold: $threshold}}]}}')"
  add_hpa "keda-hpa-$1" "$1" ".metadata.ownerReferences = [$(field "$(scaled_objects)/$1" \
    '{apiVersion, kind, name: .metadata.name, uid: .metadata.uid, controller: true}')] | .spec.maxReplicas = 100 |
    .spec.metrics = [{type: \"External\", external: {metric: {name: \"s0-prometheus\"},
      target: {type: \"AverageValue\", averageValue: \"$3\"}}}]"
  play_keda "$@" "$(field "deploy/$1" .spec.replicas)" >"$LAB/keda.log" 2>&1 3>&- &
}

# On deletion, KEDA's finalizer restores the count that it found, if the ScaledObject says so.
play_keda() { # DEPLOYMENT QUERY THRESHOLD ORIGINAL-COUNT
  local object
  object=$(scaled_objects)/$1
  while field_is "$object" .metadata.deletionTimestamp null; do
    set_replicas_as kube-controller-manager "$1" "$(promql "ceil($2 / $3)")"
    sleep 0.5
  done
  ! field_is "$object" .spec.advanced.restoreToOriginalReplicaCount true || set_replicas_as keda "$1" "$4"
  merge "$object" '{"metadata": {"finalizers": null}}'
}
