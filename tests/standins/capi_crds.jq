# Just enough of Cluster API's resources, served at the version $version: jq -n --arg version v1beta2 -f capi_crds.jq
def crd($group; $served; $kind; $subresources): ($kind | ascii_downcase + "s") as $plural | {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: {name: "\($plural).\($group)"},
  spec: {group: $group, scope: "Namespaced", names: {kind: $kind, plural: $plural}, versions: [{
    name: $served, served: true, storage: true, subresources: $subresources,
    schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}};

{apiVersion: "v1", kind: "List", items: [
  (("MachineDeployment", "MachineSet", "MachinePool") as $kind | crd("cluster.x-k8s.io"; $version; $kind;
    {status: {}, scale: {specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas"}})),
  (("Cluster", "Machine") as $kind | crd("cluster.x-k8s.io"; $version; $kind; {status: {}})),
  crd("infrastructure.cluster.x-k8s.io"; "v1beta1"; "StandinMachineTemplate"; {})]}
