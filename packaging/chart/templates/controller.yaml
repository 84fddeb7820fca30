{{- $enginesRole := printf "kubectl-autoscale:%s:%s" .Release.Namespace .Release.Name }}
{{- range (include "autoscale.objects" . | fromJson).items }}
  {{- $_ := set .metadata.labels "app.kubernetes.io/managed-by" $.Release.Service }}
  {{- if eq .kind "Deployment" }}
    {{- include "autoscale.configure" (dict "root" $ "deployment" .) }}
  {{- else if and .rules (eq .metadata.name $enginesRole) }}
    {{- $_ = set . "rules" (include "autoscale.rules" $ | fromJson).rules }}
  {{- end }}
  {{- if or (ne .metadata.name (print $enginesRole ":prometheus")) (include "autoscale.proxy" $) }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
