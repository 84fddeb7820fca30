# For `promtool test rules`, beside the rules of the release system/main.
rule_files: [rules.json]
tests:
  # All is well for half an hour, and then everything goes wrong at once.
  - interval: 1m
    input_series:
      - {series: 'kubectl_autoscale_leader{job="system/main", pod="a"}', values: 1x30 0x30}
      - {series: 'kubectl_autoscale_leader{job="system/main", pod="b"}', values: 0x61}
      - {series: 'kubectl_autoscale_leader{job="another/release"}', values: 1x61}
      - {series: 'kubectl_autoscale_settings_rejected{job="system/main"}', values: 0x30 1x30}
      - {series: 'kubectl_autoscale_errors_total{job="system/main", engine="vertical"}', values: 0x10 1x19 2+1x30}
      - {series: 'kubectl_autoscale_load_readings_failed_total{job="system/main", reason="timeout"}', values: 0x30 1+1x30}
      - {series: 'kubectl_autoscale_wake_refused_connections_total{job="system/main", policy="web"}', values: 0x30 1+1x30}
      - {series: 'kubectl_autoscale_nodes_halted{job="system/main"}', values: 0x30 1x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 55m, exp_samples: [{labels: '{}', value: 6}]}
