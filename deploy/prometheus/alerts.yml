# Every process reports the gauges that come from the database, hence `max`.
groups:
  - name: dlq-workbench
    rules:
      - alert: DlqwProcessDown
        expr: up{job="dlqw"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the metrics token."

      - alert: DlqwDatabaseDown
        expr: dlqw_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach PostgreSQL."

      - alert: DlqwNoWorker
        expr: max(dlqw_workers_alive) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is alive, so no plan or rule runs.

      - alert: DlqwBrokerDown
        expr: max by (connection) (dlqw_connection_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The broker of {{ $labels.connection }} cannot be reached."

      - alert: DlqwDeadLettersGrowing
        expr: max by (connection, queue) (dlqw_queue_depth) - max by (connection, queue) (dlqw_queue_depth offset 15m) > 100
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.queue }} on {{ $labels.connection }} has gained {{ $value }} dead letters in 15 minutes."

      - alert: DlqwPlanHalted
        expr: max(dlqw_plans{state="halted"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A plan has halted, and waits to be resumed or cancelled.

      - alert: DlqwPlanInterrupted
        expr: max(dlqw_plans{state="interrupted"}) > max(dlqw_plans{state="interrupted"} offset 1h)
        labels: { severity: warning }
        annotations:
          summary: A plan was interrupted in the last hour. Look at its uncertain messages, and plan the rest.

      - alert: DlqwRuleHeldUp
        expr: max(dlqw_rules{state="held_up"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A rule cannot do its work. The page of rules says why.

      - alert: DlqwAlertsUndelivered
        expr: max(dlqw_alerts_undelivered) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The workbench's own alerts do not reach their webhook.

      - alert: DlqwRequestsFailing
        expr: >
          sum(rate(dlqw_http_request_seconds_count{status=~"5.."}[10m]))
          / sum(rate(dlqw_http_request_seconds_count[10m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than 5% of the API's answers are server errors.
