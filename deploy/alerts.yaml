# Prometheus alert rules for Shuttle workers. They work under any job name.
groups:
  - name: shuttle
    rules:
      - alert: ShuttleWorkerDown
        expr: up == 0 and on (job, instance) last_over_time(shuttle_build_info[1d])
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: With one replica, what it had in memory or on local disks costs a rerun of the maps.

      - alert: ShuttleWorkerFull
        expr: shuttle_state{state="full"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is short of memory and cannot spill."
          description: Writers pass it by, and fail if all workers are full. Its log has the disks' errors.

      - alert: ShuttleDuplicateWorker
        expr: shuttle_state{state="duplicate"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} shares its identity with another worker."
          description: Give each worker its own host name or address.

      - alert: ShuttleDrainStuck
        expr: shuttle_state{state="draining"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has been draining for ten minutes."
          description: If it is killed now, what is still in its memory is lost. Look at its disks.

      - alert: ShuttleSpillsFailing
        expr: increase(shuttle_spill_errors_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps failing to spill."
          description: A disk is full or broken, or HDFS is out of reach. Its log says which.

      - alert: ShuttleDamagedFiles
        expr: increase(shuttle_damaged_files_total[30m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has given up a spill file as unreadable."
          description: No result is wrong, but maps may run again. The disk may be failing.

      - alert: ShuttlePushesTurnedAway
        expr: >-
          rate(shuttle_busy_pushes_total[5m])
          / ignoring (kind) rate(shuttle_request_duration_seconds_count{kind="push"}[5m]) > 0.2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} turns away over a fifth of its pushes."
          description: Spilling is slower than the maps. Add disks, memory or workers.

      - alert: ShuttleSlowFetches
        expr: histogram_quantile(0.99, rate(shuttle_request_duration_seconds_bucket{kind="fetch"}[5m])) > 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "One fetch in a hundred from {{ $labels.instance }} takes over five seconds."
          description: Its disks or its network are saturated, or readers are slow to take their replies.

      - alert: ShuttleConnectionsNearLimit
        expr: shuttle_connections / shuttle_connection_limit > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has over 80% of the connections that it takes."
          description: Raise its limit on open files, or add workers.
