# Compose and the chart both load this file. The scrape job's name must start with "metagate".
groups:
  - name: metagate-serving
    rules:
      - alert: MetagateDown
        expr: up{job=~"metagate.*"} == 0 or absent(up{job=~"metagate.*"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.instance "Metagate" }} cannot be scraped.'
          runbook: docs/runbook.md#metagatedown

      - alert: MetagateNotReady
        expr: metagate_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready."
          runbook: docs/runbook.md#metagatenotready

      - alert: MetagateStoreUnread
        expr: metagate_store_sync_age_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} last read its store {{ $value | humanizeDuration }} ago. After a minute it refuses orders."
          runbook: docs/runbook.md#metagatestoreunread

      - alert: MetagateHaltNotStored
        expr: metagate_halts_pending > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "A halt holds only on {{ $labels.instance }}. Do not restart it."
          runbook: docs/runbook.md#metagatehaltnotstored

      - alert: MetagateAccessFilesFaulty
        expr: metagate_access_files_faulty == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reload its tokens or certificates."
          runbook: docs/runbook.md#metagateaccessfilesfaulty

      - alert: MetagateDecisionsNotLogged
        expr: increase(metagate_not_logged_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its decision log, and so refuses orders."
          runbook: docs/runbook.md#metagatedecisionsnotlogged

      - alert: MetagateDecisionLogDiskLow
        expr: metagate_decision_log_free_bytes / metagate_decision_log_volume_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its decision log's volume free. At none it refuses orders."
          runbook: docs/runbook.md#metagatedecisionlogdisklow

      # Canceled is how streams end in a restart.
      - alert: MetagateOrdersFailing
        expr: |
          sum by (job, code) (rate(metagate_calls_total{method=~"Filter|FilterStream", code!~"OK|Canceled"}[5m]))
            > on (job) group_left
          0.01 * sum by (job) (rate(metagate_call_seconds_count{method=~"Filter|FilterStream"}[5m]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of orders fail with {{ $labels.code }}."
          runbook: docs/runbook.md#metagateordersfailing

      - alert: MetagateSlowDecisions
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(metagate_call_seconds_bucket{method=~"Filter|FilterStream"}[5m]))) > 0.005
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The 99th percentile of a decision on {{ $labels.instance }} is {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#metagateslowdecisions

      - alert: MetagateModelMemoryFull
        expr: metagate_loaded_bytes / metagate_loaded_budget_bytes > 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds {{ $value | humanizePercentage }} of its budget for models."
          runbook: docs/runbook.md#metagatemodelmemoryfull

  - name: metagate-models
    rules:
      - alert: MetagateBadBars
        expr: |
          sum by (job, model, reason) (rate(metagate_decisions_total{reason=~"stale_bars|stale_news|bar_not_closed|unfamiliar_market|unknown_symbol"}[15m]))
            / on (job, model) group_left
          sum by (job, model) (rate(metagate_decisions_total[15m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} refuses {{ $value | humanizePercentage }} of its orders for {{ $labels.reason }}."
          runbook: docs/runbook.md#metagatebadbars

      - alert: MetagateVersionNotLoading
        expr: metagate_live_behind == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers for {{ $labels.model }}@{{ $labels.alias }} with a version that the alias no longer names."
          runbook: docs/runbook.md#metagateversionnotloading

      - alert: MetagateLiveWithoutEdge
        expr: max by (job, model, verdict) (metagate_live_version{alias="production", verdict=~"no_edge|too_little_data"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Version {{ $value }} of {{ $labels.model }} is in production with the verdict {{ $labels.verdict }}."
          runbook: docs/runbook.md#metagatelivewithoutedge

      - alert: MetagateOldModel
        expr: max by (job, model) (metagate_live_data_age_seconds{alias="production"}) > 14 * 86400
        labels: {severity: info}
        annotations:
          summary: "The training data of {{ $labels.model }} ends {{ $value | humanizeDuration }} ago."
          runbook: docs/runbook.md#metagateoldmodel

      - alert: MetagateInputDrift
        expr: max by (job, model) (metagate_input_drift) > 0.25
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "An input of {{ $labels.model }} has a population stability index of {{ $value | printf \"%.2f\" }}."
          runbook: docs/runbook.md#metagateinputdrift

      - alert: MetagateLongHalt
        expr: max by (job, model, scope) (metagate_halted)
        for: 12h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.model }} has had a halt for 12 hours."
          runbook: docs/runbook.md#metagatelonghalt

      - alert: MetagateTrainingFailed
        expr: increase(metagate_training_seconds_count{state="failed"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A training job failed on {{ $labels.instance }}."
          runbook: docs/runbook.md#metagatetrainingfailed

  # These read a week of samples, so they run less often.
  - name: metagate-outcomes
    interval: 2m
    rules:
      - record: model:metagate_outcomes:increase7d
        expr: sum by (job, model) (increase(metagate_outcomes_total[7d]))
      - record: model:metagate_live_expected_precision:max
        expr: max by (job, model) (metagate_live_expected_precision{alias="production"})

      # The z-score of k trades that paid out of n, at the expected precision p: (k − np) / √(np(1 − p)).
      - alert: MetagateLowPrecision
        expr: |
          (sum by (job, model) (increase(metagate_outcomes_paid_total[7d])) - model:metagate_outcomes:increase7d * model:metagate_live_expected_precision:max)
            / sqrt(model:metagate_outcomes:increase7d * model:metagate_live_expected_precision:max * (1 - model:metagate_live_expected_precision:max))
            < -3 and model:metagate_outcomes:increase7d >= 50
        labels: {severity: warning}
        annotations:
          summary: "This week, far fewer trades of {{ $labels.model }} paid than its walk-forward test led one to expect."
          runbook: docs/runbook.md#metagatelowprecision
