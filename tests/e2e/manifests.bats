# Manifests, overlays and charts with no cluster: gates, guards, markers, and all that must be left alone.
# needs: git

load lib/all
load lib/recommend
load lib/git

# With this usage, a container is advised 247m and 363Mi.
setup() {
  export NS=shop KUBECONFIG=/dev/null
  enter_repository
  for name in web api; do usage_rows "$name" app 200m 300Mi; done | write_usage
}

SIZED='{requests: {cpu: 247m, memory: 363Mi}}'

# chart VALUES: a chart in ./app, with the template on standard input.
chart() {
  put app/templates/all.yaml
  printf '%s\n' 'apiVersion: v2' 'name: app' 'version: 1.0.0' >app/Chart.yaml
  echo "$1" >app/values.yaml
}

@test "a gate names file and line, passes a new workload, and fails when it cannot look" {
  deployment_yaml web | put k8s/web.yaml
  deployment_yaml fresh | put k8s/fresh.yaml
  echo '{"name": "not kubernetes", "kind": ' >k8s/package.json
  echo 'kind: [unclosed' >k8s/notes.yaml
  run -3 advise --manifests k8s --check
  assert_matches "$output" 'k8s/web.yaml:13 +deployment/web +app +cpu +900m +247m'
  run -0 advise --manifests k8s/fresh.yaml --check
  assert_contains "$output" 'k8s/fresh.yaml:1: deployment/fresh has no history in namespace shop'
  run -3 advise --manifests - --check <k8s/web.yaml
  assert_contains "$output" 'standard input:13'
  advise --manifests k8s --check deploy/fresh
  run -1 advise --manifests k8s --check deploy/wbe
  run -1 advise --manifests k8s --check -l app=none
  run -1 advise --manifests k8s/notes.yaml --check
  deployment_yaml web '{requests: [' >k8s/web.yaml
  run -1 advise --manifests k8s --check
  assert_matches "$output" 'error: k8s/web.yaml:14: .*correct the YAML'
  run -2 advise --manifests - --write
  run -2 advise --manifests k8s --apply
  run -2 advise --write
}

@test "HPAs, LimitRanges, quotas and VPAs among the files are guards" {
  sizes_under() {
    { deployment_yaml web "${2:-}" && printf -- '---\n{apiVersion: v1, metadata: {name: guard}, %s}\n' "$1"; } >web.yaml
    advise --manifests . --write >&2 && sed -n '13s/.*requests: {\(.*\)}}/\1/p' web.yaml
  }
  target='{kind: Deployment, name: web, apiVersion: apps/v1}'
  prints 'cpu: 900m, memory: 363Mi' sizes_under "kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: $target, maxReplicas: 3}"
  prints 'cpu: 247m, memory: 2Gi' sizes_under 'kind: ScaledObject, spec: {scaleTargetRef: {name: web}, triggers: [{type: memory, metricType: Utilization, metadata: {value: "60"}}]}'
  prints 'cpu: 500m, memory: 363Mi' sizes_under 'kind: LimitRange, spec: {limits: [{type: Container, min: {cpu: 500m}}]}'
  prints 'cpu: 150m, memory: 363Mi' sizes_under 'kind: ResourceQuota, spec: {hard: {requests.cpu: 300m}}' '{requests: {cpu: 50m, memory: 2Gi}}'
  prints 'cpu: 247m, memory: 1Gi' sizes_under "kind: VerticalPodAutoscaler, spec: {targetRef: $target, resourcePolicy: {containerPolicies: [{containerName: app, minAllowed: {memory: 1Gi}}]}}"
}

@test "what cannot be edited safely is left and named, and the rest is written" {
  left() { # MESSAGE
    deployment_yaml api >api.yaml
    commit_all
    run -1 advise --manifests . --write
    assert_matches "$output" "error: $1"
    assert_eq "$(changed_files)" api.yaml
  }
  { deployment_yaml web '&r {requests: {cpu: 900m, memory: 2Gi}}' && echo '        - {name: logs, resources: *r}'; } >web.yaml
  left 'web.yaml:13: the cpu of container app in deployment/web is left: it is shared through a YAML anchor'
  deployment_yaml web '{requests: {cpu: "${CPU}", memory: 2Gi}, limits: {memory: "${MEMORY}"}}' >web.yaml
  left 'web.yaml:13: the memory .* template expression'
  deployment_yaml web '{{ toYaml .Values.resources }}' >web.yaml
  left 'web.yaml:13: the cpu .* template expression'
  { echo '{{- if .Values.enabled }}' && deployment_yaml web; } >web.yaml
  left 'web.yaml:[0-9]+: .*it is a template, so give its chart with --chart'
  { deployment_yaml web && echo 'sops: {mac: "ENC[AES256_GCM,data:AA==]"}'; } >web.yaml
  left 'web.yaml:13: .* encrypted with SOPS'
  deployment_yaml web | sed 's/Deployment/Deploymnet/' >web.yaml
  left 'web.yaml:1: apps/v1 has no kind "Deploymnet"'
  deployment_yaml web | sed 's/^kind: /kind:\xC2\xA0/; s/^apiVersion: .*/apiVersion:\xC2\xA0v1/; 3,$s/^/#/' >web.yaml
  left 'web.yaml: .*line 1 has a no-break space'
  deployment_yaml web | iconv -t UTF-16 >web.yaml
  left 'web.yaml:13: .* save it as UTF-8'
  deployment_yaml web | tee copy.yaml >web.yaml
  left 'copy.yaml:1: Deployment shop/web is defined twice, here and at web.yaml:1'
  rm copy.yaml && mv web.yaml .. && ln -s ../web.yaml web.yaml
  left 'web.yaml:13: .* outside the paths that were given'
  run -1 advise --manifests web.yaml --write
  deployment_yaml web | cmp - ../web.yaml
}

@test "an anchor that only one container uses is edited" {
  deployment_yaml web '{requests: &r {cpu: 100m, memory: 128Mi}, limits: *r}' >web.yaml
  advise --manifests . --write --limits ratio
  assert_matches "$(tail -n 1 web.yaml)" '\{requests: &r \{cpu: [2-9][0-9]+m, memory: [3-9][0-9]+Mi\}, limits: \*r\}'
}

@test "files are written all or none, and keep their mode" {
  deployment_yaml api | put a/api.yaml
  deployment_yaml web | put b/web.yaml
  chmod 640 a/api.yaml
  commit_all
  advise --manifests . --write --dry-run
  mount --bind -o ro b b
  run -1 advise --manifests . --write
  umount b
  assert_contains "$output" 'cannot write b/web.yaml: Read-only file system; no file was changed'
  assert_eq "$(changed_files)" ''
  # A file that is a mount point can be staged, and then refuses the rename.
  mount --bind b/web.yaml b/web.yaml
  run -1 advise --manifests . --write
  umount b/web.yaml
  assert_eq "$(changed_files)" ''
  advise --manifests . --write
  assert_eq "$(changed_files) $(stat -c %a a/api.yaml)" 'a/api.yaml b/web.yaml 640'
}

@test "markers tie a HelmRelease and an Application's text of values to containers" {
  put release.yaml <<END
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
spec:
  values:
    resources:  # kubectl-autoscale: shop/deployment/web/app
      requests: {cpu: 1}
    # resources:  # kubectl-autoscale: shop/deployment/old/app
---
apiVersion: argoproj.io/v1alpha1
kind: Application
spec:
  source:
    helm:
      values: |
        resources: {}  # kubectl-autoscale: shop/deploy/api/app
  project: default
END
  commit_all
  run -0 --separate-stderr advise --manifests . --write -o markdown
  assert_contains "$output" '| shop/deployment/web | app | cpu | 1 → **247m** | none | frees 753m | usage peaked at 200m in 2d of history | release.yaml:6 |'
  assert_eq "$(changed_lines)" "-      requests: {cpu: 1}
+      requests: {cpu: 247m, memory: 363Mi}
-        resources: {}  # kubectl-autoscale: shop/deploy/api/app
+        resources:  # kubectl-autoscale: shop/deploy/api/app
+          requests:
+            cpu: 247m
+            memory: 363Mi"
  advise --manifests . --check
  printf '%s\n' 'a: {}  # kubectl-autoscale: web/app' 'b: 1  # kubectl-autoscale: shop/sts/db/app' >bad.yaml
  run -1 advise --manifests . --check
  assert_contains "$output" 'bad.yaml:1: the marker names no container'
  assert_contains "$output" 'bad.yaml:2: the marker is not on a mapping'
}

@test "a shared base is refused, a patch for many is overridden, and a custom kind gets a JSON patch" {
  deployment_yaml web | put base/web.yaml
  deployment_yaml other >base/other.yaml
  deployment_yaml api | sed 's,apps/v1,argoproj.io/v1alpha1,; s/Deployment/Rollout/' >base/api.yaml
  echo 'resources: [web.yaml, other.yaml, api.yaml]' >base/kustomization.yaml
  echo 'resources: [../base]' | put dev/kustomization.yaml
  printf '%s\n' 'resources: [../base]' 'patches:' '- {path: all.yaml, target: {kind: Deployment}}' | put prod/kustomization.yaml
  deployment_yaml any '{requests: {cpu: 700m}}' >prod/all.yaml
  commit_all
  for path in base base/web.yaml; do
    run -1 advise --manifests "$path" --write
    assert_contains "$output" 'the file is shared by the overlays'
  done
  run -1 advise --manifests . --write
  assert_contains "$output" 'is defined twice'
  assert_eq "$(changed_files)" ''
  # With no kustomize on PATH, kubectl's own is used.
  PATH=$(dirname "$(command -v kubectl)") advise --manifests prod --write
  assert_eq "$(changed_files)" prod/kustomization.yaml
  assert_eq "$(kustomize build prod | grep -E 'cpu|image' | awk '{ print $NF }' | xargs)" \
    'images.example/any:1 700m images.example/any:1 247m images.example/api:1 247m'
  advise --manifests prod --check
}

@test "a key that feeds several containers gets the largest size, and says so" {
  { deployment_yaml web '{{ toJson .Values.resources }}' && echo --- && deployment_yaml api '{{ toJson .Values.resources }}'; } |
    chart 'resources: {requests: {cpu: 2, memory: 2Gi}}'
  { usage_rows web app 200m 300Mi && usage_rows api app 500m 100Mi; } | write_usage
  run -0 advise --chart app --write
  assert_contains "$output" 'resources.requests.cpu feeds web/app, api/app, and gets the largest of their sizes, 587m'
  prints 'resources: {requests: {cpu: 587m, memory: 363Mi}}' cat app/values.yaml
  advise --chart app --check
  # A container with no history keeps what it has.
  usage_rows web app 50m 100Mi | write_usage
  says 'Nothing to change' advise --chart app --write
}

@test "a chart's preset is written out whole, and an edit that changes anything else is left" {
  preset='(dict "requests" (dict "cpu" "900m" "memory" "2Gi") "limits" (dict "memory" "4Gi" "ephemeral-storage" "1Gi"))'
  deployment_yaml web "{{ .Values.web.resources | default $preset | toJson }}" | chart 'web: {}'
  touch prod.yaml
  advise --chart app --values prod.yaml --write
  prints 'web: resources: requests: cpu: 247m memory: 363Mi limits: memory: 4Gi ephemeral-storage: 1Gi' xargs -a prod.yaml

  { deployment_yaml web '{{ toJson .Values.resources }}' && echo '          args: [{{ .Values.resources.requests.memory }}]' &&
    echo --- && deployment_yaml api; } | chart 'resources: {requests: {cpu: 2, memory: 2Gi}}'
  run -1 advise --chart app --write
  assert_contains "$output" 'it would also change .spec.template.spec.containers[0].args[0] of Deployment web'
  assert_contains "$output" 'deployment/api is left: no key of the values feeds its request'
  prints 'resources: {requests: {cpu: 247m, memory: 2Gi}}' cat app/values.yaml
}

@test "a chart whose schema refuses a telltale is traced all the same, and helm's complaints are shown" {
  deployment_yaml web '{{ toJson .Values.resources }}' | chart $'cpuShares: 2\nresources: {requests: {cpu: 2, memory: 2Gi}}'
  echo '{"properties": {"cpuShares": {"type": "integer"}}}' >app/values.schema.json
  cp app/values.yaml 'a, "b".yaml'
  mkdir ../scratch
  TMPDIR=../scratch advise --chart app --values 'a, "b".yaml' --write
  says "$SIZED" cat 'a, "b".yaml'
  prints '' ls -A ../scratch
  echo '{{ fail "set a password" }}' >app/templates/check.yaml
  run -1 advise --chart app --check
  assert_matches "$output" 'helm template: .*set a password'
  without_helm() { PATH=/nonexistent advise "$@"; }
  run -1 without_helm --chart app --check
  assert_contains "$output" 'install helm'
}

@test "a count of replicas may be quoted, or left to substitution" {
  for row in '3=3' '"2"=2' '${REPLICAS}=1'; do
    deployment_yaml web | sed "/^spec:/a\\  replicas: ${row%=*}" | put k8s/web.yaml
    prints "${row#*=}" jq '.items[0].replicas' <(advise --manifests k8s -o json)
  done
}
