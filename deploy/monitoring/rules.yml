# For Prometheus's `rule_files`. They expect Mien's targets under the job name `mien`.
groups:
  - name: mien
    rules:
      # Every learning replica reports the whole install's lag. The autoscalers read this.
      - record: mien_consumer_lag
        expr: sum by (consumer) (max by (consumer, topic) (mien_consumer_lag_events))

      - alert: MienDown
        expr: up{job="mien"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is not answering, or can't reach its store."

      - alert: MienStoreUnwritable
        expr: mien_store_writable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} can't write to its store. Is the disk full?"

      - alert: MienWorkerStopped
        expr: mien_workers_in_trouble > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "A worker of {{ $labels.instance }} has stopped or stalled. See its /readyz."

      - alert: MienRefusingRequests
        expr: sum(rate(mien_http_errors_total{status=~"5.."}[5m])) > 0.1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Requests are getting 5xx answers. The log names the cause.

      - alert: MienProvidersFailing
        expr: sum(rate(mien_provider_failures_total{status=~"5..|429"}[5m])) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The gateway's calls to a provider are failing. The agent service's log names it, and the cause.

      - alert: MienKafkaUnreachable
        expr: min(mien_bus_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Feedback is accepted, and nothing is being learned.

      - alert: MienOutboxStuck
        expr: max by (sender) (mien_outbox_age_seconds) > 120
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.sender }} service's events are not reaching Kafka."

      - alert: MienConsumerBehind
        expr: mien_consumer_lag{consumer!="trainer"} > 10000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.consumer }} service is {{ $value }} events behind."

      - alert: MienDeadLetters
        expr: max(mien_dead_letters) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Records were refused. Run `mien dead-letters list`.

      - alert: MienJobsWaitForATrainer
        expr: max(mien_jobs{state="queued"}) > 0 and max(mien_jobs{state="running"}) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Fine-tuning jobs are queued, and no trainer takes them.

      - alert: MienErasureUnfinished
        expr: max(mien_erasures_waiting) > 0
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: An erasure has not finished. Run `mien erasures list`.

      - alert: MienAgentNeedsAttention
        expr: max by (kind) (mien_alerts_open) > 0
        labels: { severity: info }
        annotations:
          summary: "The console has an open alert of the kind {{ $labels.kind }}."
