# ScalePolicies.

install_policy_crd() { apply_crds "$ROOT/pkg/horizontal/crd.json"; }

# add_policy NAME SPEC: for the Deployment of that name, as `kubectl apply` would make it. SPEC is a jq object.
add_policy() {
  create scalepolicy "$(jq -n --arg name "$1" '{apiVersion: "kubectl-autoscale.dev/v1alpha1", kind: "ScalePolicy",
    metadata: {name: $name}, spec: ({targetRef: {apiVersion: "apps/v1", kind: "Deployment", name: $name}} + '"$2"')}')"
}

# add_hpa NAME DEPLOYMENT [EDIT]: somebody else's HPA.
add_hpa() {
  create hpa "$(jq -n --arg name "$1" --arg target "$2" '{metadata: {name: $name}, spec: {minReplicas: 1, maxReplicas: 7,
    scaleTargetRef: {apiVersion: "apps/v1", kind: "Deployment", name: $target}}} | '"${3:-.}")"
}

# set_replicas_as MANAGER DEPLOYMENT COUNT
set_replicas_as() { merge "deploy/$2?fieldManager=$1" "{\"spec\": {\"replicas\": $3}}"; }

limit_is() { field_is "scalepolicy/$1" .status.decision.limit "$2"; } # POLICY LIMIT

# add_widget_crd: the custom kind Widget, which keeps its count in spec.size.
add_widget_crd() {
  jq -n '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "widgets.test.example"},
    spec: {group: "test.example", scope: "Namespaced", names: {plural: "widgets", kind: "Widget"}, versions: [{
      name: "v1", served: true, storage: true,
      schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}},
      subresources: {status: {}, scale: {specReplicasPath: ".spec.size", statusReplicasPath: ".status.size"}}}]}}' \
    >"$LAB/widget.json"
  apply_crds "$LAB/widget.json"
}
widgets() { echo "/apis/test.example/v1/namespaces/$NS/widgets"; }
add_widget() { create "$(widgets)" '{"apiVersion": "test.example/v1", "kind": "Widget", "metadata": {"name": "'"$1"'"}, "spec": {"size": 1}}'; }
