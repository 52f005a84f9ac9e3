# For "promtool test rules". Every alert fires for the sick worker, and none for the well one, or for a
# target that is no worker.
rule_files: [../alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="w",instance="database"}', values: 0x30 }
      - { series: 'up{job="w",instance="sick"}', values: 1x5 0x25 }
      - { series: 'up{job="w",instance="well"}', values: 1x30 }
      - { series: 'shuttle_build_info{job="w",instance="sick"}', values: 1x5 stale }
      - { series: 'shuttle_build_info{job="w",instance="well"}', values: 1x30 }
      - { series: 'shuttle_state{instance="sick",state="full"}', values: 1x30 }
      - { series: 'shuttle_state{instance="well",state="full"}', values: 0x30 }
      - { series: 'shuttle_state{instance="sick",state="duplicate"}', values: 1x30 }
      - { series: 'shuttle_state{instance="well",state="duplicate"}', values: 0x30 }
      - { series: 'shuttle_state{instance="sick",state="draining"}', values: 1x30 }
      - { series: 'shuttle_state{instance="well",state="draining"}', values: 0x30 }
      - { series: 'shuttle_spill_errors_total{instance="sick"}', values: 0+60x30 }
      - { series: 'shuttle_spill_errors_total{instance="well"}', values: 0 1x29 }
      - { series: 'shuttle_damaged_files_total{instance="sick"}', values: 0x20 1x10 }
      - { series: 'shuttle_damaged_files_total{instance="well"}', values: 3x30 }
      - { series: 'shuttle_busy_pushes_total{instance="sick"}', values: 0+30x30 }
      - { series: 'shuttle_busy_pushes_total{instance="well"}', values: 0+5x30 }
      - { series: 'shuttle_request_duration_seconds_count{instance="sick",kind="push"}', values: 0+100x30 }
      - { series: 'shuttle_request_duration_seconds_count{instance="well",kind="push"}', values: 0+100x30 }
      - { series: 'shuttle_request_duration_seconds_bucket{instance="sick",kind="fetch",le="5"}', values: 0+90x30 }
      - { series: 'shuttle_request_duration_seconds_bucket{instance="well",kind="fetch",le="5"}', values: 0+100x30 }
      - { series: 'shuttle_request_duration_seconds_bucket{instance="sick",kind="fetch",le="10"}', values: 0+100x30 }
      - { series: 'shuttle_request_duration_seconds_bucket{instance="well",kind="fetch",le="10"}', values: 0+100x30 }
      - { series: 'shuttle_request_duration_seconds_bucket{instance="sick",kind="fetch",le="+Inf"}', values: 0+100x30 }
      - { series: 'shuttle_request_duration_seconds_bucket{instance="well",kind="fetch",le="+Inf"}', values: 0+100x30 }
      - { series: 'shuttle_connections{instance="sick"}', values: 90x30 }
      - { series: 'shuttle_connections{instance="well"}', values: 50x30 }
      - { series: 'shuttle_connection_limit{instance="sick"}', values: 100x30 }
      - { series: 'shuttle_connection_limit{instance="well"}', values: 100x30 }
    promql_expr_test:
      - expr: count by (instance) (count by (instance, alertname) (ALERTS{alertstate="firing"}))
        eval_time: 30m
        exp_samples: [{ labels: '{instance="sick"}', value: 9 }]
