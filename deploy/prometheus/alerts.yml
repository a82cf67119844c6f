groups:
  - name: softsensor-daemon
    rules:
      - alert: SoftsensorDown
        expr: up{job="softsensor"} == 0 or absent(up{job="softsensor"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The daemon does not answer. Read its log.

      - alert: SoftsensorRestarting
        expr: changes(process_start_time_seconds{job="softsensor"}[30m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: The daemon keeps restarting. Read its log, and check the disk.

      - alert: SoftsensorBrokerDown
        expr: softsensor_destination_up{destination="mqtt"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No samples come from the broker. /readyz says why.

      - alert: SoftsensorInfluxDBDown
        expr: softsensor_destination_up{destination="influxdb"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: InfluxDB takes no records, and they wait in the outbox. /status says why.

      - alert: SoftsensorOutboxFilling
        expr: softsensor_outbox_bytes / ignoring (destination) group_left softsensor_outbox_limit_bytes > 0.5
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The outbox for {{ $labels.destination }} is over half full. Bring that server back.

      - alert: SoftsensorSessionLost
        expr: increase(softsensor_sessions_lost_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: The broker forgot the daemon's queue, and samples may be lost. Turn on its persistence.

      # A reason has no series before its first drop, which increase() alone would miss.
      - alert: SoftsensorDropping
        expr: |
          increase(softsensor_dropped_total{reason!~"own_output|cleared_before_notified|repeated|ignored|no_unit"}[15m]) > 0
          or (
            (softsensor_dropped_total{reason!~"own_output|cleared_before_notified|repeated|ignored|no_unit"}
              unless softsensor_dropped_total offset 15m)
            and on (job, instance) up offset 15m
          )
        labels: { severity: warning }
        annotations:
          summary: Data is dropped as {{ $labels.reason }}. The log has an example.

      - alert: SoftsensorOverloaded
        expr: sum without (unit) (rate(softsensor_engine_seconds_total[5m])) > 0.7
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The engines take most of a core. Split the units over more daemons.

  - name: softsensor-units
    rules:
      # Not while the broker is down, which would raise it for every unit.
      - alert: SoftsensorUnitStale
        expr: softsensor_stale == 1 and on (job, instance) softsensor_destination_up{destination="mqtt"} == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.unit }} has no current results. Check its gateway and that gateway's clock."

      - alert: SoftsensorNoEstimate
        expr: softsensor_estimate_status{status="inputs_missing"} == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.unit }} has too few inputs to estimate {{ $labels.target }}. The live page lists them."

      - alert: SoftsensorLimitExceeded
        expr: softsensor_alarm_active{kind=~"limit_exceeded_.+"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.subject }} of {{ $labels.unit }} is over a limit."

      - alert: SoftsensorLimitLikely
        expr: softsensor_alarm_active{kind=~"limit_likely_.+"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.subject }} of {{ $labels.unit }} is heading over a limit."

      - alert: SoftsensorNeedsAttention
        expr: softsensor_alarm_active{kind=~"analyser|readings_invalid|input|inputs|training_range|drift|clock|old_samples|bundle|failure|reload|retraining"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.unit }} has the alarm {{ $labels.kind }}. The live page says what to do."

      - alert: SoftsensorIntervalTooNarrow
        expr: softsensor_interval_coverage_ratio < 0.75 and softsensor_scored_readings >= 100
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The 90 % interval misses over a quarter of {{ $labels.unit }}'s {{ $labels.target }} readings. Train again."
