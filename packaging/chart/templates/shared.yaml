{{- /* Deleting a CRD deletes users' objects and their history, so all of this outlives the release. */}}
{{- range .Values.crds | ternary (.Files.Get "files/shared.json" | fromJson).items list }}
  {{- $isTheirs := false }}
  {{- if and (eq .kind "CustomResourceDefinition") (eq (dig "spec" "group" "" .) "autoscaling.k8s.io") }}
    {{- /* Another project defines these, so existing ones are left alone. */}}
    {{- $owner := lookup .apiVersion .kind "" .metadata.name | dig "metadata" "annotations" "meta.helm.sh/release-name" "" }}
    {{- $isServed := $.Capabilities.APIVersions.Has (printf "%s/v1/%s" .spec.group .spec.names.kind) }}
    {{- $isTheirs = and $isServed (ne $owner $.Release.Name) }}
  {{- end }}
  {{- if not $isTheirs }}
    {{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
    {{- $labels := dict "app.kubernetes.io/managed-by" $.Release.Service }}
    {{- $_ := mergeOverwrite .metadata (dict "annotations" $kept "labels" $labels) }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
