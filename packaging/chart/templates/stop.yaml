{{- /* A workload that sleeps needs the controller to wake it. So before the controller goes, or can no longer do that,
a Job runs `install --stop` under the controller's own account, which still has its permissions. */}}
{{- define "autoscale.stop" }}
  {{- $release := .root.Release }}
  {{- $name := printf "%s-%s" $release.Name (trimPrefix "pre-" .hook) }}
  {{- $pod := (include "autoscale.objects" .root | fromJson).items | last | dig "spec" "template" "spec" dict }}
  {{- include "autoscale.place" (dict "root" .root "pod" $pod) }}
  {{- $args := list "install" "--stop" (printf "--configmap=%s/%s" $release.Namespace $release.Name) .engines }}
  {{- with .root.Values.watchNamespace }}{{ $args = append $args (print "--namespace=" .) }}{{ end }}
  {{- $container := pick (first $pod.containers) "name" "image" "resources" "securityContext" "terminationMessagePolicy" }}
  {{- $pod = merge (dict "restartPolicy" "Never" "containers" (list (set $container "args" $args))) (omit $pod "containers" "topologySpreadConstraints") }}
  {{- $annotations := dict "helm.sh/hook" .hook "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
  {{- $metadata := dict "name" $name "namespace" $release.Namespace "annotations" $annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules:
  - {apiGroups: [apps], resources: [deployments], resourceNames: [{{ quote $release.Name }}], verbs: [get, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $release.Namespace }}, name: {{ quote $release.Name }}}
---
apiVersion: batch/v1
kind: Job
  {{- $_ := set $annotations "helm.sh/hook-weight" "1" }}
metadata: {{ toJson $metadata }}
spec:
  backoffLimit: 3
  template:
    spec: {{- toYaml $pod | nindent 6 }}
{{- end }}

{{- if not .Values.readOnly }}
  {{- include "autoscale.stop" (dict "root" . "hook" "pre-delete" "engines" (print "--engines=" (join "," .Values.engines))) }}
{{- end }}

{{- with lookup "apps/v1" "Deployment" .Release.Namespace .Release.Name }}
  {{- $args := (first .spec.template.spec.containers).args }}
  {{- $engines := regexFind "--engines=[a-z,]+" (join " " $args) }}
  {{- if ne (regexFind "--namespace=[a-z0-9-]+" (join " " $args) | trimPrefix "--namespace=") $.Values.watchNamespace }}
    {{- fail "watchNamespace cannot change while the controller runs; uninstall the release first" }}
  {{- end }}
  {{- $strands := and (contains "horizontal" $engines) (not (has "horizontal" $.Values.engines)) }}
  {{- if and $engines (not (has "--read-only" $args)) (or $.Values.readOnly $strands) }}
    {{- include "autoscale.stop" (dict "root" $ "hook" "pre-upgrade" "engines" $engines) }}
  {{- end }}
{{- end }}
