# The Helm chart. A file that loads this asks for it with "# builds: chart".

CHART=$ROOT/build/chart/kubectl-autoscale-$(sed -n 's/^VERSION := //p' "$ROOT/Makefile").tgz

# chart_objects VALUES: prints the objects of the release system/main, without its hooks, as a JSON array.
chart_objects() {
  local rendered
  rendered=$(helm template main "$CHART" -n system --no-hooks --set image.repository=x,image.tag=1 -f - <<<"$1") || return
  kubectl patch --local --type merge -p '{}' -o json -f - <<<"$rendered" | jq -s .
}

# chart_agrees VALUES [FLAG...]: apart from the Namespace and from who manages them, `install` gives the same objects.
chart_agrees() {
  local of_chart of_install
  local comparable='map(select(.kind != "Namespace") | del(.metadata.labels["app.kubernetes.io/managed-by"])
    | del(.metadata.annotations["helm.sh/resource-policy", "argocd.argoproj.io/sync-options"])
    | del(.metadata["annotations", "labels"] | select(length == 0)) | (.rules | values) |= sort
    | (.spec.template.spec.containers[0].args | values) -= ["--engines=vertical,horizontal"]) | sort_by(.kind, .metadata.name)'
  of_chart=$(chart_objects "$1" | jq -S "$comparable")
  of_install=$(KUBECONFIG=/dev/null ka install --image x:1 --configmap system/main --dry-run -o json "${@:2}" | jq -S ".items | $comparable")
  assert_contains "$of_install" '"Deployment"'
  diff <(echo "$of_install") <(echo "$of_chart")
}

# helm_with_job JOB ARGUMENT...: runs helm, and does the kubelet's part for that hook: it runs the Job's arguments under
# the Job's service account, and then lets the pod complete.
helm_with_job() {
  local arguments account pod kubeconfig=$BATS_TEST_TMPDIR/job.kubeconfig
  spawn helm helm "${@:2}"
  eventually exists "job/$1"
  mapfile -t arguments < <(field "job/$1" '.spec.template.spec.containers[0].args[]')
  account=$(field "job/$1" .spec.template.spec.serviceAccountName)
  write_kubeconfig "$kubeconfig" "$(service_account_token "$NS/$account")"
  KUBECONFIG=$kubeconfig ka "${arguments[@]}"
  eventually says "$1-" kubectl get pods -n "$NS" -l "job-name=$1" -o name
  pod=$(kubectl get pods -n "$NS" -l "job-name=$1" -o name)
  merge "$pod" '{"metadata": {"annotations": {"standin/exit-after": "0"}}}'
  eventually has_ended helm
  [[ $(exit_status_of helm) == 0 ]] || fail "$(<"$LAB/helm.log")"
}
