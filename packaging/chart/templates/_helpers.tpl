{{- /* The files under files/ are what `install` prints. packaging/chart.sh writes them. */}}

{{- /* A value as the text of a flag. Helm would print a large number with an exponent. */}}
{{- define "autoscale.text" }}
  {{- kindIs "string" . | ternary . (toJson .) }}
{{- end }}

{{- /* The controller's objects as a JSON List, with this release's names in them. */}}
{{- define "autoscale.objects" }}
  {{- $proxy := splitList "/" (include "autoscale.proxy" . | default "none/none") }}
  {{- .Files.Get (empty .Values.watchNamespace | ternary "files/cluster.json" "files/namespace.json")
    | replace "placeholder-namespace" .Release.Namespace
    | replace "placeholder-name" .Release.Name
    | replace "placeholder-scope" .Values.watchNamespace
    | replace "\"placeholder-lease\"" (get .Values.settings "leader-elect-resource-name" | default .Release.Name | toJson)
    | replace "placeholder-prometheus" (first $proxy)
    | replace "placeholder-service:0" (last $proxy) }}
{{- end }}

{{- /* NAMESPACE/SERVICE:PORT if an engine reaches Prometheus through the API server, and otherwise nothing. */}}
{{- define "autoscale.proxy" }}
  {{- if or (has "vertical" .Values.engines) (has "horizontal" .Values.engines) }}
    {{- regexFind "^[a-z0-9-]+/[a-z0-9-]+:[a-z0-9:-]+" .Values.prometheus.address }}
  {{- end }}
{{- end }}

{{- /* The union of the engines' rules, as {"rules": [...]}. */}}
{{- define "autoscale.rules" }}
  {{- $known := .Files.Get "files/rules.json" | fromJson }}
  {{- $variant := empty .Values.managementCluster.kubeconfigSecret.name | ternary "cluster" "management" }}
  {{- if .Values.watchNamespace }}{{ $variant = "namespace" }}{{ end }}
  {{- $rules := list }}
  {{- range .Values.engines }}
    {{- $own := get $known (printf "%s %s %t" . $variant $.Values.readOnly) }}
    {{- if not $own }}{{ fail (printf "the %s engine works on the whole cluster; leave out that engine, or watchNamespace" .) }}{{ end }}
    {{- $rules = concat $rules $own }}
  {{- end }}
  {{- dict "rules" (uniq $rules) | toJson }}
{{- end }}

{{- /* The flags that the values give, as {"args": [...]}. */}}
{{- define "autoscale.flags" }}
  {{- $known := .Files.Get "files/settings.json" | fromJson }}
  {{- $args := list (print "--engines=" (join "," .Values.engines)) }}
  {{- with .Values.prometheus.address }}
    {{- if regexMatch "^([a-z]+://)?[^/]*@" . }}
      {{- fail "prometheus.address holds a password, which would stand in the Deployment for all to read; use prometheus.headerSecrets" }}
    {{- end }}
    {{- $args = append $args (print "--prometheus-address=" .) }}
  {{- end }}
  {{- with .Values.prometheus.tenant }}
    {{- $args = append $args (print "--prometheus-header=X-Scope-OrgID: " (include "autoscale.text" .)) }}
  {{- end }}
  {{- range $name, $value := .Values.settings }}
    {{- $texts := list }}
    {{- range kindIs "slice" $value | ternary $value (list $value) }}
      {{- if not (kindIs "invalid" .) }}{{ $texts = append $texts (include "autoscale.text" .) }}{{ end }}
    {{- end }}
    {{- if and $texts (not (get $known $name).repeats) }}{{ $texts = list (join "," $texts) }}{{ end }}
    {{- range $texts }}{{ $args = append $args (printf "--%s=%s" $name .) }}{{ end }}
  {{- end }}
  {{- /* The kubelet would expand $(NAME). */}}
  {{- dict "args" $args | toJson | replace "$" "$$" }}
{{- end }}

{{- /* Mounts the key of a Secret in a pod, and gives its path to the flag that begins with `flag`. */}}
{{- define "autoscale.mount" }}
  {{- $container := first .pod.containers }}
  {{- $folder := print "/var/run/secrets/kubectl-autoscale/" .volume }}
  {{- $source := dict "secretName" .secret.name "items" (list (dict "key" .secret.key "path" "value")) }}
  {{- $_ := set .pod "volumes" (append (.pod.volumes | default list) (dict "name" .volume "secret" $source)) }}
  {{- $mount := dict "name" .volume "mountPath" $folder "readOnly" true }}
  {{- $_ = set $container "volumeMounts" (append ($container.volumeMounts | default list) $mount) }}
  {{- $_ = set $container "args" (append $container.args (printf "%s%s/value" .flag $folder)) }}
{{- end }}

{{- /* Lays the values that any pod of ours takes over `pod`, a pod's spec. */}}
{{- define "autoscale.place" }}
  {{- $values := .root.Values }}
  {{- $container := first .pod.containers }}
  {{- $repository := required "set image.repository to where you pushed the image that `./build.sh image` makes" $values.image.repository }}
  {{- $tag := include "autoscale.text" ($values.image.tag | default .root.Chart.AppVersion) }}
  {{- $_ := set $container "image" (printf "%s:%s" $repository $tag) }}
  {{- $resources := mergeOverwrite $container.resources (deepCopy $values.resources) }}
  {{- $_ = set $container "resources" $resources }}
  {{- $_ = mergeOverwrite .pod.nodeSelector $values.nodeSelector }}
  {{- range $key := list "imagePullSecrets" "tolerations" "affinity" "priorityClassName" }}
    {{- with get $values $key }}{{ $_ = set $.pod $key . }}{{ end }}
  {{- end }}
{{- end }}

{{- /* Lays the values over `deployment`. */}}
{{- define "autoscale.configure" }}
  {{- $values := .root.Values }}
  {{- $pod := .deployment.spec.template.spec }}
  {{- $container := first $pod.containers }}
  {{- $_ := set .deployment.spec "replicas" $values.replicas }}
  {{- $_ = mergeOverwrite .deployment.spec.template.metadata.annotations $values.podAnnotations }}
  {{- include "autoscale.place" (dict "root" .root "pod" $pod) }}
  {{- if $values.readOnly }}{{ $_ = set $container "args" (append $container.args "--read-only") }}{{ end }}
  {{- if $values.prometheus.tokenSecret.name }}
    {{- include "autoscale.mount" (dict "pod" $pod "secret" $values.prometheus.tokenSecret
      "volume" "prometheus-bearer-token-file" "flag" "--prometheus-bearer-token-file=") }}
  {{- end }}
  {{- range $index, $secret := $values.prometheus.headerSecrets }}
    {{- include "autoscale.mount" (dict "pod" $pod "secret" $secret
      "volume" (printf "prometheus-header-%d" $index) "flag" (printf "--prometheus-header-file=%s=" $secret.header)) }}
  {{- end }}
  {{- if $values.managementCluster.kubeconfigSecret.name }}
    {{- include "autoscale.mount" (dict "pod" $pod "secret" $values.managementCluster.kubeconfigSecret
      "volume" "cloud-config" "flag" "--cloud-config=") }}
  {{- end }}
  {{- $_ = set $container "args" (concat $container.args (include "autoscale.flags" .root | fromJson).args) }}
  {{- if hasKey $values.settings "shutdown-grace-period" }}
    {{- /* The pod outlives the grace period by 5 s. Adding to a date is Helm's only way to read a duration. */}}
    {{- $grace := get $values.settings "shutdown-grace-period" | toString }}
    {{- $end := toDate "2006-01-02Z07:00" "1970-01-01Z" | mustDateModify $grace | unixEpoch }}
    {{- $_ = set $pod "terminationGracePeriodSeconds" (add $end 5) }}
  {{- end }}
{{- end }}
