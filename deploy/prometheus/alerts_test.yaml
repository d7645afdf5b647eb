# For `promtool test rules`. Each case lists every alert that fires, so it also shows which do not.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a busy, healthy service raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="stillyou",instance="a"}', values: 1x60}
      - {series: 'stillyou_database_up', values: 1x60}
      - {series: 'stillyou_calls_total{door="check",outcome="ok"}', values: 0+1000x60}
      - {series: 'stillyou_calls_total{door="check",outcome="refused"}', values: 0+500x60}
      - {series: 'stillyou_calls_total{door="check",outcome="failed"}', values: 0+5x60}
      - {series: 'stillyou_calls_total{door="check",outcome="overloaded"}', values: 0+5x60}
      - {series: 'stillyou_call_seconds_bucket{door="check",le="0.1"}', values: 0+1000x60}
      - {series: 'stillyou_call_seconds_bucket{door="check",le="1.0"}', values: 0+1005x60}
      - {series: 'stillyou_call_seconds_bucket{door="check",le="+Inf"}', values: 0+1005x60}
      - {series: 'process_open_fds{job="stillyou"}', values: 700x60}
      - {series: 'process_max_fds{job="stillyou"}', values: 1000x60}
      - {series: 'stillyou_events_waiting{receiver="r"}', values: 3x60}
      - {series: 'stillyou_policies_refused_total', values: 0x60}
      - {series: 'stillyou_build_info{instance="a",policy="1"}', values: 1x60}
      - {series: 'stillyou_build_info{instance="b",policy="1"}', values: 1x60}
      - {series: 'stillyou_batches_acknowledged_total', values: 0+6000x60}
      - {series: 'stillyou_batches_forged_total', values: 0+60x60}
    promql_expr_test:
      - expr: &firing sum by (alertname, door, modality) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples: []

  - name: one replica goes, and then the other
    interval: 1m
    input_series:
      - {series: 'up{job="stillyou",instance="a"}', values: 1 0x30}
      - {series: 'up{job="stillyou",instance="b"}', values: 1x10 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="StillYouReplicaDown"}', value: 1}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="StillYouReplicaDown"}', value: 1}
          - {labels: '{alertname="StillYouDown"}', value: 1}

  - name: the database goes
    interval: 1m
    input_series:
      - {series: 'up{job="stillyou",instance="a"}', values: 1x60}
      - {series: 'stillyou_database_up', values: 1x5 0x30}
      - {series: 'stillyou_calls_total{door="envoy",outcome="ok"}', values: 0+100x5 500x30}
      - {series: 'stillyou_calls_total{door="envoy",outcome="failed"}', values: 0x5 100+100x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="StillYouDatabaseDown"}', value: 1}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="StillYouDatabaseDown"}', value: 1}
          - {labels: '{alertname="StillYouFailing",door="envoy"}', value: 1}

  - name: there are too many phones
    interval: 1m
    input_series:
      - {series: 'up{job="stillyou",instance="a"}', values: 1x60}
      - {series: 'stillyou_calls_total{door="stream",outcome="ok"}', values: 0+1000x30}
      - {series: 'stillyou_calls_total{door="stream",outcome="overloaded"}', values: 0+20x30}
      - {series: 'stillyou_call_seconds_bucket{door="check",le="0.1"}', values: 0+900x30}
      - {series: 'stillyou_call_seconds_bucket{door="check",le="1.0"}', values: 0+1000x30}
      - {series: 'stillyou_call_seconds_bucket{door="check",le="+Inf"}', values: 0+1000x30}
      - {series: 'process_open_fds{job="stillyou"}', values: 900x30}
      - {series: 'process_max_fds{job="stillyou"}', values: 1000x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="StillYouOverloaded",door="stream"}', value: 1}
          - {labels: '{alertname="StillYouSlowChecks"}', value: 1}
          - {labels: '{alertname="StillYouOutOfFiles"}', value: 1}

  - name: one replica refuses the policy that the other takes
    interval: 1m
    input_series:
      - {series: 'up{job="stillyou",instance="a"}', values: 1x60}
      - {series: 'stillyou_policies_refused_total', values: 0x5 1x60}
      - {series: 'stillyou_build_info{instance="a",policy="1"}', values: 1x60}
      - {series: 'stillyou_build_info{instance="b",policy="2"}', values: _x5 1x55}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="StillYouPolicyRefused"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="StillYouPolicyRefused"}', value: 1}
          - {labels: '{alertname="StillYouReplicasDisagree"}', value: 1}

  - name: events pile up, and batches are forged
    interval: 1m
    input_series:
      - {series: 'up{job="stillyou",instance="a"}', values: 1x60}
      - {series: 'stillyou_events_waiting{receiver="r"}', values: 0+10x60}
      - {series: 'stillyou_batches_acknowledged_total', values: 0+6000x60}
      - {series: 'stillyou_batches_forged_total', values: 0+600x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="StillYouEventsStuck"}', value: 1}
          - {labels: '{alertname="StillYouForgedBatches"}', value: 1}

  - name: after two calm days, swipes drift and challenges surge
    interval: 4m
    input_series:
      - {series: 'up{job="stillyou"}', values: 1x900}
      - {series: 'stillyou_evidence_count{modality="swipe"}', values: 0+1000x900}
      - {series: 'stillyou_evidence_bucket{modality="swipe",le="-0.001"}', values: 0+100x719 72000+300x180}
      - {series: 'stillyou_evidence_count{modality="gait"}', values: 0+1000x900}
      - {series: 'stillyou_evidence_bucket{modality="gait",le="-0.001"}', values: 0+100x900}
      - {series: 'stillyou_challenges_total{reason="REASON_BEHAVIOUR_CHANGED"}', values: 0+2x719 1440+10x180}
    promql_expr_test:
      - expr: *firing
        eval_time: 47h
        exp_samples: []
      - expr: *firing
        eval_time: 55h
        exp_samples:
          - {labels: '{alertname="StillYouScoreDrift",modality="swipe"}', value: 1}
          - {labels: '{alertname="StillYouChallengeSurge"}', value: 1}
