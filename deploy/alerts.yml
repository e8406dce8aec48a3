# Alert rules for the metrics of `serve`, scraped as the job `bayestream`.
# What can hit thousands of models at once is counted, so that it makes one alert.
groups:
  - name: bayestream
    rules:
      - alert: BayestreamNotScraped
        expr: absent(up{job="bayestream"} == 1)
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Either `serve` or its Redis does not answer.

      - alert: BayestreamMessagesWait
        expr: count(bayestream_oldest_waiting_seconds{job="bayestream"} > 60)
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "Messages have waited for over a minute in {{ $value }} of the models. See `bayestream models`."

      - alert: BayestreamServerAtRisk
        expr: >-
          count by (code) (bayestream_problems{job="bayestream",
          code=~"memory_nearly_full|disk_failing|persistence_off|eviction_policy"} > 0)
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "Redis may lose or refuse labels: {{ $labels.code }}."

      - alert: BayestreamMessagesLost
        expr: >-
          count by (code) (bayestream_problems{job="bayestream",
          code=~"lost_messages|idle_group"} > 0)
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} of the models have the problem {{ $labels.code }}. See `bayestream models`."

      - alert: BayestreamModelNeedsCare
        expr: >-
          bayestream_problems{job="bayestream",
          code=~"damaged|newer_version|no_model|accuracy_fell|burst|unfinished_erase|teacher_failing"} > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.model }} has the problem {{ $labels.code }}. See `bayestream status -m {{ $labels.model }}`."
