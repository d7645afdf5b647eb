# docs/monitoring.md says what to do about each. The scrape job must be named stillyou.
groups:
  - name: stillyou-service
    rules:
      - alert: StillYouDown
        expr: absent(up{job="stillyou"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: No replica can be scraped.}

      - alert: StillYouReplicaDown
        expr: up{job="stillyou"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A replica cannot be scraped.}

      - alert: StillYouDatabaseDown
        expr: stillyou_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "A replica cannot reach Postgres, and gives no verdicts."}

      - alert: StillYouFailing
        expr: >
          sum by (door) (rate(stillyou_calls_total{outcome="failed"}[5m]))
          / sum by (door) (rate(stillyou_calls_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: More than 1% of a door's calls fail.}

      - alert: StillYouOverloaded
        expr: >
          sum by (door) (rate(stillyou_calls_total{outcome="overloaded"}[5m]))
          / sum by (door) (rate(stillyou_calls_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations: {summary: More than 1% of a door's calls are told to retry.}

      - alert: StillYouSlowChecks
        expr: >
          histogram_quantile(0.99, sum by (le) (
            rate(stillyou_call_seconds_bucket{door=~"check|envoy|forward_auth|authzen"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: More than 1% of checks take over 100 ms.}

      - alert: StillYouOutOfFiles
        expr: process_open_fds{job="stillyou"} / process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A replica will soon be unable to take more connections.}

      - alert: StillYouEventsStuck
        expr: max by (receiver) (stillyou_events_waiting) > 20
        for: 15m
        labels: {severity: warning}
        annotations: {summary: A receiver is not taking its events.}

      - alert: StillYouPolicyRefused
        expr: increase(stillyou_policies_refused_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "A changed policy was refused, and the old one is still in force."}

      - alert: StillYouReplicasDisagree
        expr: count(count by (version, policy, bundle) (stillyou_build_info)) > 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Replicas run different versions, policies or bundles."}

      - alert: StillYouForgedBatches
        expr: >
          sum(rate(stillyou_batches_forged_total[15m]))
          > 0.05 * sum(rate(stillyou_batches_acknowledged_total[15m])) + 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Many batches are not signed by their session's device.}

  # Each compares the recent past with the week before it, so it is silent on the first day.
  - name: stillyou-scores
    interval: 2m
    rules:
      - record: stillyou:challenges_per_window:ratio_rate1h
        expr: >
          sum(rate(stillyou_challenges_total{reason=~"REASON_BEHAVIOUR_CHANGED|REASON_PROFILE_MISMATCH"}[1h]))
          / sum(rate(stillyou_evidence_count[1h]))

      - alert: StillYouChallengeSurge
        expr: >
          stillyou:challenges_per_window:ratio_rate1h > 2 *
            sum(rate(stillyou_challenges_total{reason=~"REASON_BEHAVIOUR_CHANGED|REASON_PROFILE_MISMATCH"}[7d] offset 1d))
            / sum(rate(stillyou_evidence_count[7d] offset 1d))
          and sum(increase(stillyou_challenges_total{reason=~"REASON_BEHAVIOUR_CHANGED|REASON_PROFILE_MISMATCH"}[1h])) > 20
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Behaviour opens twice as many challenges as in the week before.}

      - alert: StillYouScoreDrift
        expr: >
          abs(
            sum by (modality) (rate(stillyou_evidence_bucket{le="-0.001"}[6h]))
            / sum by (modality) (rate(stillyou_evidence_count[6h]))
            - sum by (modality) (rate(stillyou_evidence_bucket{le="-0.001"}[7d] offset 1d))
            / sum by (modality) (rate(stillyou_evidence_count[7d] offset 1d))
          ) > 0.1
          and sum by (modality) (increase(stillyou_evidence_count[6h])) > 10000
        for: 1h
        labels: {severity: warning}
        annotations: {summary: The share of a modality's windows that speak against their holder has moved by ten points.}
