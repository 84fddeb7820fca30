# How soon a change of settings is accepted, and a standby takes over, with the default Lease times. The slowest of three.
cluster_up metrics
ka install --crds-only >/dev/null
export POLL_SECONDS=0.02

leads() { CONTROLLER=$1 prints 1 controller_metric '^kubectl_autoscale_leader'; }
slowest() { sort -g | tail -n 1; }

# takeover SIGNAL ROUND: the seconds from that signal to a leader until its standby leads.
takeover() {
  local leader=leader-$1-$2 standby=standby-$1-$2 began
  CONTROLLER=$leader start_controller --leader-elect
  eventually leads "$leader"
  CONTROLLER=$standby start_controller --leader-elect
  eventually logged "$standby" "standing by"
  began=$EPOCHREALTIME
  signal "$leader" "$1"
  eventually leads "$standby"
  seconds_since "$began"
  CONTROLLER=$standby stop_controller
}

reconfiguration() { # ROUND
  local began=$EPOCHREALTIME
  ka reconfigure "recommendation-margin-fraction=0.$1" --wait &>/dev/null
  seconds_since "$began"
}

after_term=$(for round in 1 2 3; do takeover TERM $round; done | slowest)
figure "Takeover after SIGTERM" "$after_term" s at-most 3
after_kill=$(for round in 1 2 3; do takeover KILL $round; done | slowest)
figure "Takeover after kill -9" "$after_kill" s at-most 20

start_controller --leader-elect
eventually leads controller
accepted=$(for round in 1 2 3; do reconfiguration $round; done | slowest)
figure "reconfigure --wait" "$accepted" s at-most 2
