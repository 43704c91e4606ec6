# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy installation with an old backlog and an old interruption raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="dlqw"}', values: 1x70 }
      - { series: dlqw_database_up, values: 1x70 }
      - { series: dlqw_workers_alive, values: 1x70 }
      - { series: 'dlqw_connection_up{connection="shop"}', values: 1x70 }
      - { series: 'dlqw_queue_depth{connection="shop", queue="orders.dlq"}', values: 5000+2x70 }
      - { series: 'dlqw_plans{state="halted"}', values: 0x70 }
      - { series: 'dlqw_plans{state="interrupted"}', values: 3x70 }
      - { series: 'dlqw_rules{state="held_up"}', values: 0x60 1x10 }
      - { series: dlqw_alerts_undelivered, values: 0x60 1x10 }
      - { series: 'dlqw_http_request_seconds_count{status="200"}', values: 0+100x70 }
      - { series: 'dlqw_http_request_seconds_count{status="503"}', values: 0+1x70 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 70m, exp_samples: [] }

  - name: each fault raises its alert once, however many processes report it
    interval: 1m
    input_series:
      - { series: 'up{job="dlqw", instance="worker"}', values: 0x70 }
      - { series: 'dlqw_database_up{instance="a"}', values: 0x70 }
      - { series: 'dlqw_workers_alive{instance="a"}', values: 0x70 }
      - { series: 'dlqw_workers_alive{instance="b"}', values: 0x70 }
      - { series: 'dlqw_connection_up{connection="shop"}', values: 0x70 }
      - { series: 'dlqw_queue_depth{instance="a", connection="shop", queue="orders.dlq"}', values: 0+20x70 }
      - { series: 'dlqw_queue_depth{instance="b", connection="shop", queue="orders.dlq"}', values: 0+20x70 }
      - { series: 'dlqw_plans{state="halted"}', values: 1x70 }
      - { series: 'dlqw_plans{state="interrupted"}', values: 3x60 4x10 }
      - { series: 'dlqw_rules{state="held_up"}', values: 1x70 }
      - { series: dlqw_alerts_undelivered, values: 1x70 }
      - { series: 'dlqw_http_request_seconds_count{status="200"}', values: 0+100x70 }
      - { series: 'dlqw_http_request_seconds_count{status="503"}', values: 0+10x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="DlqwProcessDown"}', value: 1 }
          - { labels: '{alertname="DlqwDatabaseDown"}', value: 1 }
          - { labels: '{alertname="DlqwNoWorker"}', value: 1 }
          - { labels: '{alertname="DlqwBrokerDown"}', value: 1 }
          - { labels: '{alertname="DlqwDeadLettersGrowing"}', value: 1 }
          - { labels: '{alertname="DlqwPlanHalted"}', value: 1 }
          - { labels: '{alertname="DlqwPlanInterrupted"}', value: 1 }
          - { labels: '{alertname="DlqwRuleHeldUp"}', value: 1 }
          - { labels: '{alertname="DlqwAlertsUndelivered"}', value: 1 }
          - { labels: '{alertname="DlqwRequestsFailing"}', value: 1 }
    alert_rule_test:
      - alertname: DlqwDeadLettersGrowing
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, connection: shop, queue: orders.dlq }
            exp_annotations: { summary: orders.dlq on shop has gained 300 dead letters in 15 minutes. }
