# Runs the commands in the README and in docs/. docs/testing.md has the convention.
# builds: dist=amd64
# needs: git

load lib/all

setup_file() {
  cluster_up prometheus kcm kubelet metrics
  ka install --crds-only
  prometheus_service
}

setup() { eval "$(ka shell-init)"; }

run_page() { # PAGE SCRIPT
  use_namespace "$(basename "${1,,}" .md)"
  add_deployment web 2
  add_deployment api
  add_service web
  eventually ready_replicas_are web 2
  eventually ready_replicas_are api 1
  start_controller --prometheus-address "$PROMETHEUS_URL"
  eventually controller_get /readyz
  mkdir "$BATS_TEST_TMPDIR/$NS" && cd "$BATS_TEST_TMPDIR/$NS" || return
  # The trap stands in for `set -e`, so that a block can allow one exit status.
  timeout 120 bash -o pipefail -c 'source "$ROOT/tests/e2e/lib/all.bash"
    stop_unless_allowed() { (($1 == ${allowed:-0})) || { echo "FAILED with status $1 at $where" >&2; exit 1; }; }
    trap "stop_unless_allowed \$?" ERR'$'\n'"$2"$'\ntrue' </dev/null
}

@test "the commands in the documentation work" {
  cd "$ROOT"
  broken=()
  for page in ${PAGES:-README.md docs/*.md}; do
    script=$(awk -f tests/tools/doc_commands.awk "$page")
    [[ -n $script ]] || continue
    attempt run_page "$page" "$script"
    ((attempt_status == 0)) || { broken+=("$page") && tail -n 15 <<<"$attempt_output"; }
    kill_controller
    kubectl delete -A --all --wait=false scalepolicies,verticalpodautoscalers,horizontalpodautoscalers >/dev/null
    kubectl delete -n kubectl-autoscale --all configmaps,leases >/dev/null
  done
  assert_eq "${broken[*]}" ''
}

@test "every subcommand's help has examples, and they name only flags that exist" {
  for command in $(ka __completeNoDesc '' | grep -v '^:'); do
    examples=$(ka "$command" --help | sed -n '/^Examples:/,/^[A-Z]/p' | grep -v '^ *#')
    assert_contains "$examples" "kubectl-autoscale $command"
    flags=$(ka __completeNoDesc "$command" -)
    used=$(grep -oP "kubectl-autoscale $command \\K[^|]*" <<<"$examples" | grep -oP '(^| )\K--[a-z-]+' || true)
    for flag in $used; do
      assert_contains "$flags" "$flag"$'\n'
    done
  done
}
