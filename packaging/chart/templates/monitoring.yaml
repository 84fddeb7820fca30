{{- $selector := (include "autoscale.objects" . | fromJson).items | last | dig "spec" "selector" "matchLabels" dict }}
{{- $job := printf "%s/%s" .Release.Namespace .Release.Name }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson $selector }}
spec:
  clusterIP: None
  selector: {{ toJson $selector }}
  ports:
    - {name: http, port: 8942, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $selector .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{ toJson $selector }}
  endpoints:
    - port: http
      interval: {{ quote .Values.serviceMonitor.interval }}
      # The label namespace of a series is that of the workload which it is about.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $job }}}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
  {{- if not .Values.serviceMonitor.enabled }}{{ fail "prometheusRule needs serviceMonitor.enabled, whose series it reads" }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (dict) $selector .Values.prometheusRule.labels | toJson }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "job=\"kubectl-autoscale\"" (printf "job=%q" $job) | fromYaml | toYaml | nindent 2 }}
{{- end }}
