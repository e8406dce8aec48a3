# For `promtool test rules`. Each rule fires when it should, and not before.
rule_files:
  - ../../deploy/alerts.yml
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: up{job="bayestream"}
        values: 1x30 0x10
      - series: bayestream_oldest_waiting_seconds{job="bayestream", model="a"}
        values: 0x9 120x30
      - series: bayestream_oldest_waiting_seconds{job="bayestream", model="b"}
        values: 0x9 120x30
      - series: bayestream_oldest_waiting_seconds{job="bayestream", model="c"}
        values: 5x40
      - series: bayestream_problems{job="bayestream", model="a", code="persistence_off"}
        values: 0x9 1x30
      - series: bayestream_problems{job="bayestream", model="b", code="persistence_off"}
        values: 0x9 1x30
      - series: bayestream_problems{job="bayestream", model="b", code="lost_messages"}
        values: 0x9 1x30
      - series: bayestream_problems{job="bayestream", model="b", code="burst"}
        values: 0x9 1x30
      - series: bayestream_problems{job="bayestream", model="c", code="chosen_labels"}
        values: 1x40
    promql_expr_test:
      - expr: ALERTS
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="BayestreamNotScraped"}', value: 1 }
          - { labels: '{alertname="BayestreamMessagesWait"}', value: 1 }
          - { labels: '{alertname="BayestreamServerAtRisk"}', value: 1 }
          - { labels: '{alertname="BayestreamMessagesLost"}', value: 1 }
          - { labels: '{alertname="BayestreamModelNeedsCare"}', value: 1 }
    alert_rule_test:
      - alertname: BayestreamMessagesWait
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: Messages have waited for over a minute in 2 of the models. See `bayestream models`.
