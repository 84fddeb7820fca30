# Talking to the API server with curl, at a fraction of kubectl's cost.

export API_SERVER=https://127.0.0.1:6443

# api METHOD PATH [BODY | @-]: prints the answer, or fails with it. PATCH is a merge patch unless $CONTENT_TYPE is set.
api() {
  local type=application/json answer
  [[ $1 != PATCH ]] || type=application/merge-patch+json
  answer=$(curl -sS --fail-with-body --globoff --max-time 60 --cacert "$LAB/ca.crt" -X "$1" \
    -H "Authorization: Bearer $(<"$LAB/harness.token")" -H "Content-Type: ${CONTENT_TYPE:-$type}" \
    ${3:+--data-binary "$3"} "$API_SERVER$2" 2>&1) || fail "$1 $2: $answer" || return
  printf '%s\n' "$answer"
}

# path_of TYPE[/NAME]: its path in the namespace $NS. A path is passed through.
path_of() {
  local type=${1%%/*} in=namespaces/$NS
  case $type in
  '') ;;
  node) echo -n /api/v1/nodes ;;
  namespace) echo -n /api/v1/namespaces ;;
  crd) echo -n /apis/apiextensions.k8s.io/v1/customresourcedefinitions ;;
  pod | service | configmap | event | serviceaccount | limitrange | resourcequota) echo -n "/api/v1/$in/${type}s" ;;
  deploy) echo -n "/apis/apps/v1/$in/deployments" ;;
  deployment | replicaset | statefulset | daemonset) echo -n "/apis/apps/v1/$in/${type}s" ;;
  job | cronjob) echo -n "/apis/batch/v1/$in/${type}s" ;;
  hpa) echo -n "/apis/autoscaling/v2/$in/horizontalpodautoscalers" ;;
  vpa) echo -n "/apis/autoscaling.k8s.io/v1/$in/verticalpodautoscalers" ;;
  checkpoint) echo -n "/apis/autoscaling.k8s.io/v1/$in/verticalpodautoscalercheckpoints" ;;
  scalepolicy) echo -n "/apis/kubectl-autoscale.dev/v1alpha1/$in/scalepolicies" ;;
  endpointslice) echo -n "/apis/discovery.k8s.io/v1/$in/endpointslices" ;;
  lease) echo -n "/apis/coordination.k8s.io/v1/$in/leases" ;;
  pdb) echo -n "/apis/policy/v1/$in/poddisruptionbudgets" ;;
  *) fail "path_of does not know the type $type" || return ;;
  esac
  echo "${1#"$type"}"
}

# field OBJECT FILTER: prints a jq filter of an object or list. OBJECT is what path_of takes, here and below.
field() {
  local object
  object=$(api GET "$(path_of "$1")") && jq -rc "$2" <<<"$object"
}

field_is() { prints "$3" field "$1" "$2"; } # OBJECT FILTER EXPECTED
exists() { api GET "$(path_of "$1")" >/dev/null; }
is_gone() { says '"NotFound"' api GET "$(path_of "$1")"; }
create() { api POST "$(path_of "$1")" "${2:-@-}" >/dev/null; } # TYPE [JSON]
merge() { api PATCH "$(path_of "$1")" "${2:-@-}" >/dev/null; } # OBJECT [JSON]
delete() { api DELETE "$(path_of "$1")" >/dev/null; }

# condition_is OBJECT TYPE STATUS [REASON]
condition_is() {
  assert_json "$(field "$1" .status.conditions)" \
    "any(.[]?; .type == \"$2\" and .status == \"$3\" ${4:+and .reason == \"$4\"})"
}

has_event() { assert_json "$(field event '[.items[].reason]')" "index(\"$1\")"; } # REASON, in $NS

# requests: the product's requests since forget_requests, from the audit log, as "VERB URI STATUS".
requests() {
  jq -rR 'fromjson? | select(.userAgent // "" | startswith("kubectl-autoscale"))
    | "\(.verb) \(.requestURI) \(.responseStatus.code)"' "$LAB/audit.log"
}
writes() { requests | awk '$1 ~ /^(create|update|patch|delete)/ && $2 !~ /\/leases|accessreviews|\/configmaps\/[^\/]*-status/'; }
forget_requests() { : >"$LAB/audit.log"; }
