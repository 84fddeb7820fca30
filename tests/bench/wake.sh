# Waking, through a real kube-proxy. The 50 cycles are shared among WAKE_WORKLOADS workloads that run side by side.
source "$ROOT/tests/e2e/lib/wake.bash"
CYCLES=50 TIMINGS=21 HELD=1000 workloads=${WAKE_WORKLOADS:-10}

cluster_up kcm kubelet proxy
install_policy_crd

begin() { # NAMESPACE COUNT [DEPLOYMENT-EDIT]
  use_namespace "$1"
  for n in $(seq "$2"); do add_sleeper "w$n" "${3:-.}"; done
  start_waker "${@:4}"
  for n in $(seq "$2"); do eventually is_routed "w$n"; done
}

begin timings "$TIMINGS" "$(pod_note ignore true)" --stable-window 10m
for n in $(seq "$TIMINGS"); do callers stopwatch "$NS" "w$n" "$(ip_of "w$n")"; done >"$LAB/timings"
stop_controller
figure "Wake: connection to scale request, median" "$(median \$1)" ms
figure "Wake: pod ready to first byte relayed, median" "$(median \$2)" ms
figure "Wake: our share of a cold start, median" "$(median "\$1 + \$2")" ms at-most 50

begin crowd 1 "$(pod_note ready-after never)"
asleep=$(memory_kib controller)
spawn burst "${CALLERS[@]}" burst "$(ip_of w1)" "$HELD"
eventually prints "$HELD" wake_metric held_connections w1
figure "Wake: memory for each held connection" "($(memory_kib controller) - $asleep) / $HELD" KiB at-most 4
let_pods_start w1
eventually has_ended burst
stop_controller
failures() { tail -n 1 | jq '[to_entries[] | select(.key | startswith("error")).value] | add // 0'; }
figure "Wake: failures among $HELD simultaneous first connections" "$(failures <"$LAB/burst.log")" requests at-most 0

begin cycles "$workloads"
mapfile -t ips < <(for n in $(seq "$workloads"); do ip_of "w$n"; done)
WITHIN=3600 callers wander "$RANDOM" $((CYCLES / workloads + 1)) "${ips[@]}" >"$LAB/wander" || true
figure "Wake: sleep and wake cycles under random calls" "$(jq length "$LAB/wander") - $workloads" cycles at-least "$CYCLES"
figure "Wake: failures among their $(jq add "$LAB/wander") requests" "$(failures <"$LAB/wander")" requests at-most 0
