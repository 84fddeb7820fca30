# The product. To run several controllers at once, name each: CONTROLLER=second start_controller.

ka() { "$BINARY" "$@"; }

# controller_kubeconfig [NS/NAME [ENGINES]]: prints the path of a kubeconfig for the service account that `install` makes
# for that ConfigMap, with the permissions of those engines, by default all. It applies no CRD and no Deployment.
controller_kubeconfig() {
  local home=${1:-kubectl-autoscale/kubectl-autoscale} engines=${2:-vertical,horizontal,resize,nodes} manifests token
  local file=$LAB/${home/\//.}.account
  if [[ ! -f $file ]]; then
    manifests=$(KUBECONFIG=/dev/null ka install --image none --configmap "$home" --engines "$engines" --dry-run -o json)
    jq '.items |= map(select(.kind | test("Role|ServiceAccount|Namespace")) | del(.metadata.labels))' <<<"$manifests" |
      kubectl --kubeconfig "$LAB/harness.kubeconfig" apply --server-side --validate=false -f - >/dev/null || return
    token=$(service_account_token "$home") || return
    eventually api_allows "$token" "/api/v1/namespaces/${home%/*}/configmaps?fieldSelector=metadata.name%3D${home#*/}"
    eventually api_allows "$token" "/api/v1/pods?limit=1"
    write_kubeconfig "$file" "$token"
  fi
  echo "$file"
}

service_account_token() { # NS/NAME
  api POST "/api/v1/namespaces/${1%/*}/serviceaccounts/${1#*/}/token" '{"spec": {"expirationSeconds": 86400}}' |
    jq -er .status.token
}

api_allows() { curl -fsS --cacert "$LAB/ca.crt" -H "Authorization: Bearer $1" "$API_SERVER$2" >/dev/null; } # TOKEN PATH

# controller_address: prints where its health and metrics listener is. Each name keeps a loopback address of its own.
controller_address() {
  local name=${CONTROLLER:-controller}
  grep -qsxF "$name" "$LAB/controllers" || echo "$name" >>"$LAB/controllers"
  echo "127.0.1.$(grep -nxF "$name" "$LAB/controllers" | cut -d : -f 1):8942"
}

# start_controller [FLAG...]: starts `run`, and does not wait. One that a test starts is stopped when that test ends.
start_controller() {
  local name=${CONTROLLER:-controller} home="" kubeconfig
  [[ $* =~ --configmap[=\ ]([^\ ]+) ]] && home=${BASH_REMATCH[1]}
  kubeconfig=$(controller_kubeconfig "$home") || return
  [[ -z ${BATS_TEST_TMPDIR:-} ]] || echo "$name" >>"$BATS_TEST_TMPDIR/controllers"
  KUBECONFIG=$kubeconfig spawn "$name" "$BINARY" run --address "$(controller_address)" "$@"
}

# stop_controller: SIGTERM, after which it must exit with 0. Fails too if it had already ended in another way.
stop_controller() {
  local name=${CONTROLLER:-controller}
  stop "$name" TERM || stop "$name"
  [[ $(exit_status_of "$name") == 0 ]] || fail "$name ended with status $(exit_status_of "$name")"
}

kill_controller() { stop "${CONTROLLER:-controller}"; }
controller_log() { cat "$LAB/${CONTROLLER:-controller}.log"; }
controller_logged() { logged "${CONTROLLER:-controller}" "$1"; }                       # REGEX
controller_get() { curl -sS --fail-with-body -m 10 "http://$(controller_address)$1"; } # PATH

# controller_metric REGEX: prints the sum of the matching series of /metrics, or 0.
controller_metric() {
  local page
  page=$(controller_get /metrics) || return
  regex=$1 awk '!/^#/ && $0 ~ ENVIRON["regex"] { sum += $NF } END { printf "%.10g\n", sum }' <<<"$page"
}

metric_reaches() { assert_between "$(controller_metric "$1")" "$2" 1e18; } # REGEX NUMBER
