# Sizes written to files in git, with the real git, kustomize and helm, and deployed to a real control plane.
# needs: git

load lib/all
load lib/recommend
load lib/git

setup_file() { cluster_up kcm kubelet; }

setup() {
  use_namespace
  enter_repository
}

# writes_the_advice DEPLOY ARG...: deploys the files, and learns what --apply would do. Then the diff, --write and a
# deploy must all come to just that, and a second --write to nothing.
writes_the_advice() {
  local sizes='[.items[] | .name as $name | .containerRecommendations[] | {$name, container: .containerName} + (.proposed | del(.boundBy))] | sort'
  local live='[.items[] | .metadata.name as $name | (.spec.jobTemplate // .).spec.template.spec | (.initContainers // []) + .containers
    | .[] | select(.name != "setup") | {$name, container: .name} + ({requests: {}, limits: {}} + .resources | del(.[]["ephemeral-storage"]))] | sort'
  local advice rest
  commit_all
  "$1" | kubectl apply -f -
  rest=$(kubectl get deploy,cronjob -o json | jq -S '[.items[].spec | del(.. | .resources?)]')
  run -3 --separate-stderr advise --check -o json
  advice=$(jq -S "$sizes" <<<"$output")
  run -3 advise "${@:2}" --check
  advise "${@:2}" -o diff >../change.diff
  assert_eq "$(changed_files)" ''
  advise "${@:2}" --write
  git apply --reverse --check ../change.diff
  git apply --cached ../change.diff && git diff --quiet && git reset -q
  "$1" | kubectl apply -f -
  assert_eq "$(kubectl get deploy,cronjob -o json | jq -S "$live")" "$advice"
  assert_eq "$(kubectl get deploy,cronjob -o json | jq -S '[.items[].spec | del(.. | .resources?)]')" "$rest"
  git diff >../first.diff
  says 'Nothing to change' advise "${@:2}" --write
  git diff | cmp - ../first.diff
  advise "${@:2}" --check
  advise --check
}

@test "plain manifests, in YAML, JSON and a List, come to the advice" {
  deployment_yaml web '{limits: {cpu: 2, memory: 256Mi}}  # no requests' | sed 's/$/\r/' | put 'apps/my web.yaml'
  deployment_yaml api | kubectl create --dry-run=client -o json -f - | jq '{apiVersion: "v1", kind: "List", items: [del(.. | .resources?)]}' |
    put apps/api.json
  put apps/report.yml <<END
# The nightly report.
kind: CronJob
apiVersion: batch/v1
metadata: {name: report}
spec:
    schedule: 0 0 1 1 *
    jobTemplate:
        spec:
            template:
                spec:
                    restartPolicy: Never
                    initContainers:
                    -   {name: setup, image: images.example/setup:1}
                    -   name: proxy
                        restartPolicy: Always
                        image: images.example/proxy:1
                    containers:
                    -   name: app
                        image: images.example/report:1
                        resources:
                            requests:
                                cpu: "900m"   # a guess
END
  truncate -s -1 apps/report.yml
  { usage_rows web app 200m 300Mi && usage_rows api app 200m 300Mi && usage_rows report app 200m 300Mi && usage_rows report proxy 50m 100Mi; } | write_usage
  render() { kubectl create --dry-run=client -o json -f apps; }
  writes_the_advice render --manifests .
  assert_eq "$(git diff apps/report.yml | grep '^[-+] ' | tr -s ' ' | paste -sd '|')" \
    '+ resources:|+ requests:|+ cpu: 63m|+ memory: 250Mi|- cpu: "900m" # a guess|+ cpu: "247m" # a guess|+ memory: "363Mi"'
}

@test "an overlay's patches are edited or added, and its base is not" {
  for name in web api worker queue; do deployment_yaml "$name" | put "base/$name.yaml"; done
  echo '        - {name: logs, image: images.example/logs:1}' >>base/queue.yaml
  echo 'resources: [web.yaml, api.yaml, worker.yaml, queue.yaml]' >base/kustomization.yaml
  deployment_yaml worker '{requests: {cpu: 800m}}' | put components/big/worker.yaml
  printf '%s\n' 'apiVersion: kustomize.config.k8s.io/v1alpha1' 'kind: Component' 'patches: [{path: worker.yaml}]' >components/big/kustomization.yaml
  printf '%s\n' 'namespace: staging' 'resources: [../../base]' 'components: [../../components/big]' | put overlays/staging/kustomization.yaml
  deployment_yaml web '{requests: {cpu: 3}}' | put overlays/prod/patches/web.yaml
  put overlays/prod/kustomization.yaml <<END
namespace: $NS
namePrefix: prod-
nameSuffix: -eu
resources:
- ../../base
components:
- ../../components/big
configMapGenerator:
- {name: settings, literals: [a=b]}
patchesStrategicMerge:
- patches/web.yaml
patches:
- target: {name: api}
  patch: |-
    - op: replace
      path: /spec/template/spec/containers/0/resources
      value:
        requests:
          cpu: 700m  # by hand
END
  { for name in web api worker queue; do usage_rows "prod-$name-eu" app 200m 300Mi; done && usage_rows prod-queue-eu logs 50m 100Mi; } | write_usage
  render() { kustomize build overlays/prod; }
  staging=$(kustomize build overlays/staging)
  writes_the_advice render --manifests .
  assert_eq "$(changed_files)" 'overlays/prod/kustomization.yaml overlays/prod/patches/web.yaml'
  assert_eq "$(kustomize build overlays/staging)" "$staging"
  says 'resources: {requests: {cpu: 247m, memory: 363Mi}}' cat overlays/prod/patches/web.yaml
  says 'cpu: 247m  # by hand' cat overlays/prod/kustomization.yaml

  # Later advice edits the patches that were added, and adds no more.
  commit_all
  usage_rows prod-queue-eu logs 500m 100Mi | write_usage
  advise --manifests overlays/prod --write
  assert_eq "$(changed_lines | tr -s ' ' | paste -sd '|')" '- cpu: 63m|+ cpu: 587m'
}

@test "the chart that helm create makes gets its sizes above the commented example" {
  helm create site
  usage_rows live-site site 200m 300Mi | write_usage
  render() { helm template live site --skip-tests; }
  writes_the_advice render --chart site --values site/values.yaml --release live
  assert_eq "$(changed_lines)" $'-resources: {}\n+resources:\n+  requests:\n+    cpu: 247m\n+    memory: 363Mi'
}

@test "a chart with a packaged subchart and a sidecar is sized in the last file of values" {
  printf '%s\n' 'apiVersion: v2' 'name: store' 'version: 1.0.0' | put store/Chart.yaml
  echo 'primary: {resources: {requests: {cpu: 2, memory: 1Gi}}}' >store/values.yaml
  deployment_yaml '{{ .Chart.Name }}' '{{ toJson .Values.primary.resources }}' | put store/templates/store.yaml
  printf '%s\n' 'apiVersion: v2' 'name: shop' 'version: 1.0.0' 'dependencies: [{name: store, alias: db, version: 1.0.0}]' | put shop/Chart.yaml
  helm package store -d shop/charts
  printf '%s\n' 'resources: {requests: {cpu: 900m, memory: 2Gi}}' 'proxy: {cpuRequest: 400m, memoryRequest: 1Gi}' >shop/values.yaml
  { deployment_yaml web '{{ toJson .Values.resources }}' && cat; } <<'END' | put shop/templates/web.yaml
        - name: proxy
          image: images.example/proxy:1
          resources: {requests: {cpu: {{ .Values.proxy.cpuRequest }}, memory: {{ .Values.proxy.memoryRequest }} }}
        {{- toYaml .Values.sidecars | nindent 8 }}
---
{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: {{ randAlphaNum 16 | quote }} }}
END
  echo 'resources: {requests: {cpu: 800m}}' >common.yaml
  printf '%s\n' 'sidecars:' '  - name: logs  # ours' '    image: images.example/logs:1' >prod.yaml
  { usage_rows web app 200m 300Mi && usage_rows web proxy 50m 100Mi && usage_rows web logs 50m 100Mi && usage_rows db app 500m 300Mi; } | write_usage
  render() { helm template shop shop -f common.yaml -f prod.yaml; }
  writes_the_advice render --chart shop --values common.yaml --values prod.yaml
  assert_eq "$(changed_files)" prod.yaml
  assert_lacks $'\n'"$(changed_lines)" $'\n-'
}

@test "the cluster's HPA guards a manifest, and a marker is laid over the live workload" {
  deployment_yaml web | put web.yaml
  kubectl apply -f web.yaml
  add_hpa web "$CPU_AT_70"
  add_deployment api 1 "$(sized 1 1 1Gi 1Gi)"
  printf '%s\n' 'values:' "  resources: {}  # kubectl-autoscale: $NS/deployment/api/app" >release.yaml
  { usage_rows web app 200m 300Mi && usage_rows api app 200m 2Gi; } | write_usage
  advise --manifests . --write
  says '{requests: {cpu: 900m, memory: 363Mi}}' cat web.yaml
  run -3 --separate-stderr advise deploy/api --check -o json
  limit=$(jq -r '.items[0].containerRecommendations[0].proposed.limits.memory' <<<"$output")
  assert_matches "$(tr -d ' \n' <release.yaml)" "limits:.*memory:$limit"
}
