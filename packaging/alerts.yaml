# Prometheus alert rules for the controller. They expect its pods to be scraped as the job kubectl-autoscale.
groups:
  - name: kubectl-autoscale
    rules:
      - alert: AutoscalerHasNoLeader
        expr: absent(kubectl_autoscale_leader{job="kubectl-autoscale"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the controller leads, so nothing follows load and nothing wakes.
          description: Look at the controller's pods, and run `kubectl autoscale status -A`.
      - alert: AutoscalerSettingsRejected
        expr: max by (job) (kubectl_autoscale_settings_rejected{job="kubectl-autoscale"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The controller has rejected its ConfigMap, and runs on the last good settings.
          description: Run `kubectl autoscale status` to see which key is wrong.
      - alert: AutoscalerEngineFailing
        expr: sum by (job, engine) (increase(kubectl_autoscale_errors_total{job="kubectl-autoscale"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Passes of the {{ $labels.engine }} engine keep failing.
          description: Run `kubectl autoscale status` to see the error.
      - alert: AutoscalerCannotReadLoad
        expr: sum by (job, reason) (increase(kubectl_autoscale_load_readings_failed_total{job="kubectl-autoscale"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Readings of load keep failing ({{ $labels.reason }}), so some policies hold their counts.
          description: Run `kubectl autoscale status -A` to see which policies.
      - alert: AutoscalerRefusesConnections
        expr: sum by (job, namespace, policy, reason) (increase(kubectl_autoscale_wake_refused_connections_total{job="kubectl-autoscale"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Connections to the sleeping workload of {{ $labels.namespace }}/{{ $labels.policy }} were closed ({{ $labels.reason }}).
          description: Run `kubectl autoscale status` in that namespace to see why its pods did not take them.
      - alert: AutoscalerNodesHalted
        expr: max by (job) (kubectl_autoscale_nodes_halted{job="kubectl-autoscale"}) == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The nodes engine neither adds nor removes nodes.
          description: Run `kubectl autoscale status nodes` to see why.
