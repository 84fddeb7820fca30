# The controller with nothing to do: its default engines, a Lease, and the CRDs and metrics API in place, for a minute.
cluster_up metrics
ka install --crds-only >/dev/null
start_controller --leader-elect
eventually controller_get /readyz
sleep 5
before=$(cpu_ms controller)
sleep 60
figure "Controller, idle: processor" "($(cpu_ms controller) - $before) / 60000 * 100" "% of a core" at-most 0.1
figure "Controller, idle: RSS" "$(memory_mib controller)" MiB at-most 3
