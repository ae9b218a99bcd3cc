groups:
  - name: firn
    rules:
      # Records that time out leave the buffer, so its age alone would miss commits that keep failing.
      # A busy table's queue records wait for firn.commit.interval, so keep the age here at three times that.
      - alert: FirnCommitsStalled
        expr: |
          max by (namespace, job, table) (firn_uncommitted_age_seconds) > 180
          or (
            sum by (namespace, job, table) (rate(firn_commit_seconds_count{outcome!="committed"}[3m])) > 0
            unless sum by (namespace, job, table) (rate(firn_commit_seconds_count{outcome="committed"}[3m])) > 0
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Records for {{ $labels.table }} are not being committed.
          runbook_url: docs/operate/runbook.md#firncommitsstalled

      # Every replica reports the same age. Keep the age here at three times firn.commit.interval.
      - alert: FirnJournalStalled
        expr: max by (namespace, job, table) (firn_journal_age_seconds) > 180
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Acknowledged records for {{ $labels.table }} are stuck in the journal.
          runbook_url: docs/operate/runbook.md#firnjournalstalled

      - alert: FirnRequestsRefused
        expr: |
          sum by (namespace, job) (rate(http_server_requests_seconds_count{uri="/v1/tables/{table}/records", method="POST", status=~"429|5.."}[5m]))
          / sum by (namespace, job) (rate(http_server_requests_seconds_count{uri="/v1/tables/{table}/records", method="POST"}[5m]))
          > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of batches are answered with 429 or 5xx."
          runbook_url: docs/operate/runbook.md#firnrequestsrefused

      - alert: FirnFsyncFailing
        expr: sum by (namespace, job, instance) (increase(firn_fsync_failures_total[15m])) > 0
        labels:
          severity: critical
        annotations:
          summary: The disk under {{ $labels.instance }} has failed an fsync.
          runbook_url: docs/operate/runbook.md#firnfsyncfailing

      - alert: FirnFsyncSlow
        expr: histogram_quantile(0.99, sum by (namespace, job, instance, le) (rate(firn_fsync_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: One fsync in a hundred on {{ $labels.instance }} takes over 250 ms.
          runbook_url: docs/operate/runbook.md#firnfsyncslow

      # A small commit writes small blocks, but only one a file. Many small blocks in each commit are the fault.
      - alert: FirnBlocksDegenerate
        expr: |
          sum by (namespace, job, table) (rate(firn_manifest_blocks_total[15m]))
          / (sum by (namespace, job, table) (rate(firn_commit_seconds_count[15m])) > 0)
          > 10
          and
          sum by (namespace, job, table) (rate(firn_manifest_block_bytes_sum{stage="encoded"}[15m]))
          / sum by (namespace, job, table) (rate(firn_manifest_block_bytes_count{stage="encoded"}[15m]))
          < 4000
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The manifests of {{ $labels.table }} are written in many tiny blocks.
          runbook_url: docs/operate/runbook.md#firnblocksdegenerate

      - alert: FirnDeadLettersRising
        expr: sum by (namespace, job, table) (rate(firn_records_total{outcome="rejected"}[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Records for {{ $labels.table }} keep going to its dead letters.
          runbook_url: docs/operate/runbook.md#firndeadlettersrising

      # Lag rises and falls with each commit, so this compares its low points. With a commit a minute, those also rise
      # with the traffic, so the lag must never fall to half of its peak either.
      - alert: FirnLagGrowing
        expr: |
          min_over_time(sum by (namespace, job, source, topic) (firn_source_lag_records)[5m:30s])
          > 1000 + min_over_time(sum by (namespace, job, source, topic) (firn_source_lag_records)[5m:30s] offset 10m)
          and
          2 * min_over_time(sum by (namespace, job, source, topic) (firn_source_lag_records)[5m:30s])
          > max_over_time(sum by (namespace, job, source, topic) (firn_source_lag_records)[5m:30s])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Firn is falling behind {{ $labels.topic }} on {{ $labels.source }}.
          runbook_url: docs/operate/runbook.md#firnlaggrowing

      - alert: FirnRouteStopped
        expr: max by (namespace, job, source, topic) (firn_route_stopped) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Firn has stopped reading {{ $labels.topic }} on {{ $labels.source }}.
          runbook_url: docs/operate/runbook.md#firnroutestopped

      - alert: FirnRoutePaused
        expr: max by (namespace, job, source, topic) (firn_route_paused) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Firn has paused reading {{ $labels.topic }} on {{ $labels.source }}.
          runbook_url: docs/operate/runbook.md#firnroutepaused

      # A busy database writes much log between two commits, so this looks at the low points.
      - alert: FirnSourceLogHeld
        expr: min_over_time(max by (namespace, job, source, topic) (firn_source_held_log_bytes)[15m:1m]) > 5e9
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: PostgreSQL keeps over 5 GB of log for Firn's route from {{ $labels.topic }}.
          runbook_url: docs/operate/runbook.md#firnsourcelogheld

      # The backlog rises and falls with each compaction, so this compares its low points.
      - alert: FirnCompactionBehind
        expr: |
          min_over_time(max by (namespace, job, table) (firn_compaction_backlog_bytes)[30m:1m]) > 100e6
          and
          min_over_time(max by (namespace, job, table) (firn_compaction_backlog_bytes)[30m:1m])
          >= min_over_time(max by (namespace, job, table) (firn_compaction_backlog_bytes)[30m:1m] offset 1h)
        for: 90m
        labels:
          severity: warning
        annotations:
          summary: Compaction is not catching up with {{ $labels.table }}.
          runbook_url: docs/operate/runbook.md#firncompactionbehind

      - alert: FirnUpkeepFailing
        expr: sum by (namespace, job, task) (increase(firn_maintenance_failures_total[1h])) > 2.5
        labels:
          severity: warning
        annotations:
          summary: The maintenance task {{ $labels.task }} has failed repeatedly in the last hour.
          runbook_url: docs/operate/runbook.md#firnupkeepfailing
