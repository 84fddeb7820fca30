# The library of the end-to-end tests, the demo and the benchmarks. docs/testing.md describes it.
: "${LAB:?run this through ./build.sh, which gives it a network namespace of its own}"

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
export ROOT STANDINS=$ROOT/tests/standins CASES=$ROOT/tests/cases
export KUBECONFIG=${KUBECONFIG:-$LAB/kubeconfig} NS=${NS:-default} PYTHONDONTWRITEBYTECODE=1
export {T,A,UB}SAN_OPTIONS="log_path=$LAB/sanitizer"

for part in assert process api cluster objects standins prometheus controller; do
  source "$ROOT/tests/e2e/lib/$part.bash"
done
unset part

# finish_test: stops the controllers that the test started, lifts its faults, and shows logs if anything went wrong.
finish_test() {
  local failed=0 name names=()
  [[ ! -f $BATS_TEST_TMPDIR/controllers ]] || mapfile -t names <"$BATS_TEST_TMPDIR/controllers"
  for name in "${names[@]}"; do
    [[ -f $LAB/$name.pid ]] || continue
    CONTROLLER=$name stop_controller || failed=1
  done
  ! is_running faults || clear_faults
  if compgen -G "$LAB/sanitizer.*" >/dev/null; then
    cat "$LAB"/sanitizer.* && rm "$LAB"/sanitizer.*
    failed=1
  fi
  if ((failed)) || [[ -z ${BATS_TEST_COMPLETED:-} ]]; then show_recent_logs; fi
  return "$failed"
}

show_recent_logs() {
  local log name
  for log in "$LAB"/*.log; do
    name=$(basename "$log" .log)
    [[ $name != @(etcd|apiserver|audit|kcm|scheduler|proxy|prometheus|exporter) ]] || continue
    [[ ! -s $log || $log -ot $BATS_TEST_TMPDIR.name ]] || show_log "$name"
  done
}

if [[ -n ${BATS_VERSION:-} ]]; then
  bats_require_minimum_version 1.8.0
  teardown() { finish_test; }
fi
