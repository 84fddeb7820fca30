# Starts and steers the programs in tests/standins/. The top of each says what it can do.

export FAULT_PROXY=https://127.0.0.1:6444

# standin_up NAME PROGRAM [ARGUMENT...]: starts tests/standins/PROGRAM.py, and waits for its line "ready".
standin_up() {
  spawn "$1" python3 -u "$STANDINS/$2.py" "${@:3}"
  await "$1" logged "$1" '^ready$'
}

# kubelet_up [ARGUMENT...]: without a scheduler, it also binds every pod to node-1.
kubelet_up() {
  if ! is_running scheduler; then
    exists node/node-1 2>/dev/null || add_node node-1
    set -- --bind node-1 "$@"
  fi
  standin_up kubelet kubelet "$@"
}

metrics_up() { standin_up metrics metrics_server; }
metrics_down() { delete /apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io && stop metrics; }
faults_up() { standin_up faults fault_proxy; }
seed_fleet() { python3 "$STANDINS/fleet.py" "$@"; }

# replace_file FILE: from standard input, so that no reader sees half of it.
replace_file() {
  local draft=$LAB/draft.$BASHPID
  mkdir -p "${1%/*}" && cat >"$draft" && mv "$draft" "$1"
}

# set_usage POD-PREFIX[/CONTAINER] WORD...: what the metrics API reports, in $NS. See metrics_server.py.
set_usage() { replace_file "$LAB/usage/$NS/${1/\//:}" <<<"${*:2}"; }

# set_pod_metrics POD-PREFIX LINE...: what those pods serve at /metrics, in $NS. See pod_server.py.
set_pod_metrics() { printf '%s\n' "${@:2}" | replace_file "$LAB/pod-metrics/$NS/$1"; }

fault_control() { curl -sS --fail-with-body --cacert "$LAB/ca.crt" "$FAULT_PROXY/faults/$1" "${@:2}"; }

# add_fault ACTION [match=REGEX] [nth=N] [times=N]: see fault_proxy.py.
add_fault() { fault_control add --data-binary "$(printf '%s\n' "$@")"; }
clear_faults() { fault_control clear -X POST; }
expire_watches() { fault_control expire-watches -X POST; }
cut_watches() { fault_control cut-watches -X POST; }
mute_watches() { fault_control mute-watches -X POST; }
faults_fired() { fault_control fired; } # how many requests have met a fault since clear_faults
fault_fired() { (($(faults_fired) >= ${1:-1})); }
