# For promtool test rules. Each case has a series that must fire, and a near miss that must not.
rule_files: [../../deploy/helm/monitoring/alerts.yaml]
evaluation_interval: 2m

tests:
  - interval: 2m
    input_series:
      - {series: 'up{job="metagate", instance="a"}', values: 1 0 0 stale}
      - {series: 'up{job="metagate", instance="b"}', values: 1 1 0 stale}
      - {series: 'up{job="other"}', values: 0x5}
    alert_rule_test:
      - alertname: MetagateDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: metagate, instance: a}
            exp_annotations: {summary: a cannot be scraped., runbook: "docs/runbook.md#metagatedown"}
      - alertname: MetagateDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Metagate cannot be scraped., runbook: "docs/runbook.md#metagatedown"}

  - interval: 2m
    input_series:
      - {series: 'metagate_ready{instance="a"}', values: 1 0 0}
      - {series: 'metagate_ready{instance="b"}', values: 0 1 0}
    alert_rule_test:
      - alertname: MetagateNotReady
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a is not ready.
              runbook: docs/runbook.md#metagatenotready

  - interval: 2m
    input_series:
      - {series: 'metagate_store_sync_age_seconds{instance="a"}', values: 1 40}
      - {series: 'metagate_store_sync_age_seconds{instance="b"}', values: 1 25}
    alert_rule_test:
      - alertname: MetagateStoreUnread
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a last read its store 40s ago. After a minute it refuses orders.
              runbook: docs/runbook.md#metagatestoreunread

  - interval: 2m
    input_series:
      - {series: 'metagate_halts_pending{instance="a"}', values: 0 1 1}
      - {series: 'metagate_halts_pending{instance="b"}', values: 0 0 1}
    alert_rule_test:
      - alertname: MetagateHaltNotStored
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: A halt holds only on a. Do not restart it.
              runbook: docs/runbook.md#metagatehaltnotstored

  - interval: 2m
    input_series:
      - {series: 'metagate_access_files_faulty{instance="a"}', values: 0 1 1}
      - {series: 'metagate_access_files_faulty{instance="b"}', values: 0 1 0}
    alert_rule_test:
      - alertname: MetagateAccessFilesFaulty
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a cannot reload its tokens or certificates.
              runbook: docs/runbook.md#metagateaccessfilesfaulty

  - interval: 2m
    input_series:
      - {series: 'metagate_not_logged_total{instance="a"}', values: 0 0 1}
      - {series: 'metagate_not_logged_total{instance="b"}', values: 7 7 7}
    alert_rule_test:
      - alertname: MetagateDecisionsNotLogged
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot write its decision log, and so refuses orders.
              runbook: docs/runbook.md#metagatedecisionsnotlogged

  - interval: 2m
    input_series:
      - {series: 'metagate_decision_log_free_bytes{instance="a"}', values: 12 9 8 7 5}
      - {series: 'metagate_decision_log_free_bytes{instance="b"}', values: 11x4}
      - {series: 'metagate_decision_log_volume_bytes{instance="a"}', values: 100x4}
      - {series: 'metagate_decision_log_volume_bytes{instance="b"}', values: 100x4}
    alert_rule_test:
      - alertname: MetagateDecisionLogDiskLow
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a has 5% of its decision log's volume free. At none it refuses orders.
              runbook: docs/runbook.md#metagatedecisionlogdisklow

  - interval: 2m
    input_series:
      - {series: 'metagate_call_seconds_count{method="Filter"}', values: 0+1000x3}
      - {series: 'metagate_calls_total{method="Filter", code="Unavailable"}', values: 0+15x3}
      - {series: 'metagate_calls_total{method="Filter", code="NotFound"}', values: 0+5x3}
      - {series: 'metagate_calls_total{method="FilterStream", code="Canceled"}', values: 0+50x3}
    alert_rule_test:
      - alertname: MetagateOrdersFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, code: Unavailable}
            exp_annotations:
              summary: Over 1% of orders fail with Unavailable.
              runbook: docs/runbook.md#metagateordersfailing

  - interval: 2m
    input_series:
      - {series: 'metagate_call_seconds_bucket{instance="a", method="Filter", le="0.01"}', values: 0+90x7}
      - {series: 'metagate_call_seconds_bucket{instance="a", method="Filter", le="+Inf"}', values: 0+100x7}
      - {series: 'metagate_call_seconds_bucket{instance="b", method="Predict", le="0.01"}', values: 0+90x7}
      - {series: 'metagate_call_seconds_bucket{instance="b", method="Predict", le="+Inf"}', values: 0+100x7}
    alert_rule_test:
      - alertname: MetagateSlowDecisions
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The 99th percentile of a decision on a is 10ms.
              runbook: docs/runbook.md#metagateslowdecisions

  - interval: 2m
    input_series:
      - {series: 'metagate_loaded_bytes{instance="a"}', values: 95x15}
      - {series: 'metagate_loaded_bytes{instance="b"}', values: 85x15}
      - {series: 'metagate_loaded_budget_bytes{instance="a"}', values: 100x15}
      - {series: 'metagate_loaded_budget_bytes{instance="b"}', values: 100x15}
    alert_rule_test:
      - alertname: MetagateModelMemoryFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a holds 95% of its budget for models.
              runbook: docs/runbook.md#metagatemodelmemoryfull

  - interval: 2m
    input_series:
      - {series: 'metagate_decisions_total{model="m", reason="below_threshold"}', values: 0+75x5}
      - {series: 'metagate_decisions_total{model="m", reason="stale_bars"}', values: 0+20x5}
      - {series: 'metagate_decisions_total{model="m", reason="unfamiliar_market"}', values: 0+5x5}
    alert_rule_test:
      - alertname: MetagateBadBars
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, model: m, reason: stale_bars}
            exp_annotations:
              summary: m refuses 20% of its orders for stale_bars.
              runbook: docs/runbook.md#metagatebadbars

  - interval: 2m
    input_series:
      - {series: 'metagate_live_behind{instance="a", model="m", alias="production"}', values: 0 1 1}
      - {series: 'metagate_live_behind{instance="b", model="m", alias="production"}', values: 1 0 1}
    alert_rule_test:
      - alertname: MetagateVersionNotLoading
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, model: m, alias: production}
            exp_annotations:
              summary: a answers for m@production with a version that the alias no longer names.
              runbook: docs/runbook.md#metagateversionnotloading

  - interval: 2m
    input_series:
      - {series: 'metagate_live_version{model="m", alias="production", verdict="no_edge"}', values: 7x3}
      - {series: 'metagate_live_version{model="n", alias="production", verdict="edge"}', values: 2x3}
      - {series: 'metagate_live_version{model="n", alias="shadow", verdict="no_edge"}', values: 3x3}
    alert_rule_test:
      - alertname: MetagateLiveWithoutEdge
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, model: m, verdict: no_edge}
            exp_annotations:
              summary: Version 7 of m is in production with the verdict no_edge.
              runbook: docs/runbook.md#metagatelivewithoutedge

  - interval: 2m
    input_series:
      - {series: 'metagate_live_data_age_seconds{model="m", alias="production"}', values: 1296000x1}
      - {series: 'metagate_live_data_age_seconds{model="n", alias="production"}', values: 1123200x1}
    alert_rule_test:
      - alertname: MetagateOldModel
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: info, model: m}
            exp_annotations:
              summary: The training data of m ends 15d 0h 0m 0s ago.
              runbook: docs/runbook.md#metagateoldmodel

  - interval: 2m
    input_series:
      - {series: 'metagate_input_drift{model="m", input="x"}', values: 0.4x180}
      - {series: 'metagate_input_drift{model="m", input="y"}', values: 0.1x180}
      - {series: 'metagate_input_drift{model="n", input="x"}', values: 0.2x90 0.4x90}
    alert_rule_test:
      - alertname: MetagateInputDrift
        eval_time: 6h
        exp_alerts:
          - exp_labels: {severity: info, model: m}
            exp_annotations:
              summary: An input of m has a population stability index of 0.40.
              runbook: docs/runbook.md#metagateinputdrift

  - interval: 2m
    input_series:
      - {series: 'metagate_halted{model="m", scope="model"}', values: 1x360}
      - {series: 'metagate_halted{model="n", scope="model"}', values: 1x100 stale 1x260}
    alert_rule_test:
      - alertname: MetagateLongHalt
        eval_time: 12h
        exp_alerts:
          - exp_labels: {severity: info, model: m, scope: model}
            exp_annotations:
              summary: m has had a halt for 12 hours.
              runbook: docs/runbook.md#metagatelonghalt

  - interval: 2m
    input_series:
      - {series: 'metagate_training_seconds_count{instance="a", state="failed"}', values: 0 0 1}
      - {series: 'metagate_training_seconds_count{instance="b", state="cancelled"}', values: 0 0 1}
    alert_rule_test:
      - alertname: MetagateTrainingFailed
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, state: failed}
            exp_annotations:
              summary: A training job failed on a.
              runbook: docs/runbook.md#metagatetrainingfailed

  - interval: 2m
    input_series:
      - {series: 'metagate_outcomes_total{model="poor"}', values: 0 200x2}
      - {series: 'metagate_outcomes_paid_total{model="poor"}', values: 0 90x2}
      - {series: 'metagate_live_expected_precision{model="poor", alias="production"}', values: 0.6x3}
      - {series: 'metagate_outcomes_total{model="unlucky"}', values: 0 200x2}
      - {series: 'metagate_outcomes_paid_total{model="unlucky"}', values: 0 108x2}
      - {series: 'metagate_live_expected_precision{model="unlucky", alias="production"}', values: 0.6x3}
      - {series: 'metagate_outcomes_total{model="new"}', values: 0 20x2}
      - {series: 'metagate_outcomes_paid_total{model="new"}', values: 0 2x2}
      - {series: 'metagate_live_expected_precision{model="new", alias="production"}', values: 0.6x3}
    alert_rule_test:
      - alertname: MetagateLowPrecision
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, model: poor}
            exp_annotations:
              summary: This week, far fewer trades of poor paid than its walk-forward test led one to expect.
              runbook: docs/runbook.md#metagatelowprecision
