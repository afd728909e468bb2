groups:
  - name: millrace
    rules:
      - alert: MillraceDown
        expr: absent(millrace_launches_total)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No gateway is being scraped.
      - alert: MillraceServiceDown
        expr: max by (service) (millrace_service_processes) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No process runs the {{ $labels.service }}.
      - alert: MillraceExecutionsLost
        expr: max(increase(millrace_executions_total{state="lost"}[15m])) > 0
        labels:
          severity: critical
        annotations:
          summary: The result of an execution is unknown. See "millrace task execution list --state lost".
      - alert: MillraceExecutionsFailed
        expr: max(increase(millrace_executions_total{state="failed"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: An execution failed. See "millrace task execution list --state failed".
      - alert: MillraceQueueStuck
        expr: max(millrace_queue_age_seconds) > 1800
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An execution has been queued for half an hour.
      - alert: MillraceEventsLate
        expr: max(millrace_outbox_lag_seconds) > 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Events are not reaching the broker. Run "millrace doctor".
      - alert: MillraceDeadLetters
        expr: max(millrace_dead_letters) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Messages could not be handled. See "millrace dlq list".
      - alert: MillraceSchedulesLate
        expr: max(millrace_schedule_lateness_seconds) > 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Schedules fire more than a minute late.
