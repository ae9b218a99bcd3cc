# For promtool. Each alert has series that must fire it, and healthy ones beside them that must not.
rule_files: [../../../../helm/firn/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: records that wait and commits that only fail, but not conflicts or one failure
    interval: 1m
    input_series:
      - series: 'firn_uncommitted_age_seconds{table="a.waiting"}'
        values: 0+60x20
      - series: 'firn_uncommitted_age_seconds{table="a.busy"}'
        values: 5+0x20
      - series: 'firn_uncommitted_age_seconds{table="a.paced"}'
        values: 62+0x20
      - series: 'firn_commit_seconds_count{table="a.paced", outcome="conflict"}'
        values: 0+1x20
      - series: 'firn_commit_seconds_count{table="a.paced", outcome="committed"}'
        values: 0+1x20
      - series: 'firn_commit_seconds_count{table="a.failing", outcome="failed"}'
        values: 0+2x20
      - series: 'firn_commit_seconds_count{table="a.failing", outcome="committed"}'
        values: 7+0x20
      - series: 'firn_commit_seconds_count{table="a.busy", outcome="conflict"}'
        values: 0+50x20
      - series: 'firn_commit_seconds_count{table="a.busy", outcome="committed"}'
        values: 0+50x20
      - series: 'firn_commit_seconds_count{table="a.once", outcome="failed"}'
        values: 0+0x4 1+0x15
    alert_rule_test:
      - eval_time: 5m
        alertname: FirnCommitsStalled
        exp_alerts: []
      - eval_time: 10m
        alertname: FirnCommitsStalled
        exp_alerts:
          - exp_labels: {severity: critical, table: a.waiting}
            exp_annotations:
              summary: Records for a.waiting are not being committed.
              runbook_url: docs/operate/runbook.md#firncommitsstalled
          - exp_labels: {severity: critical, table: a.failing}
            exp_annotations:
              summary: Records for a.failing are not being committed.
              runbook_url: docs/operate/runbook.md#firncommitsstalled

  - name: a journal that only ages, but not one that waits for its rounds or recovers from a short outage
    interval: 1m
    input_series:
      - series: 'firn_journal_age_seconds{table="a.stuck", instance="a"}'
        values: 0+60x20
      - series: 'firn_journal_age_seconds{table="a.stuck", instance="b"}'
        values: 0+60x20
      - series: 'firn_journal_age_seconds{table="a.paced", instance="a"}'
        values: 62+0x20
      - series: 'firn_journal_age_seconds{table="a.recovered", instance="a"}'
        values: 0+60x7 30+0x12
    alert_rule_test:
      - eval_time: 7m
        alertname: FirnJournalStalled
        exp_alerts: []
      - eval_time: 10m
        alertname: FirnJournalStalled
        exp_alerts:
          - exp_labels: {severity: critical, table: a.stuck}
            exp_annotations:
              summary: Acknowledged records for a.stuck are stuck in the journal.
              runbook_url: docs/operate/runbook.md#firnjournalstalled

  - name: refusals for lack of room or time, but not clients' mistakes
    interval: 1m
    input_series:
      - series: 'http_server_requests_seconds_count{job="full", uri="/v1/tables/{table}/records", method="POST", status="200"}'
        values: 0+80x20
      - series: 'http_server_requests_seconds_count{job="full", uri="/v1/tables/{table}/records", method="POST", status="429"}'
        values: 0+10x20
      - series: 'http_server_requests_seconds_count{job="full", uri="/v1/tables/{table}/records", method="POST", status="503"}'
        values: 0+10x20
      - series: 'http_server_requests_seconds_count{job="fine", uri="/v1/tables/{table}/records", method="POST", status="400"}'
        values: 0+99x20
      - series: 'http_server_requests_seconds_count{job="fine", uri="/v1/tables/{table}/records", method="POST", status="429"}'
        values: 0+1x20
    alert_rule_test:
      - eval_time: 15m
        alertname: FirnRequestsRefused
        exp_alerts:
          - exp_labels: {severity: warning, job: full}
            exp_annotations:
              summary: 20% of batches are answered with 429 or 5xx.
              runbook_url: docs/operate/runbook.md#firnrequestsrefused

  - name: the first failed fsync
    interval: 1m
    input_series:
      - series: 'firn_fsync_failures_total{instance="bad", target="file"}'
        values: 0+0x4 1+0x30
      - series: 'firn_fsync_failures_total{instance="good", target="file"}'
        values: 0+0x35
    alert_rule_test:
      - eval_time: 5m
        alertname: FirnFsyncFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: The disk under bad has failed an fsync.
              runbook_url: docs/operate/runbook.md#firnfsyncfailing
      - eval_time: 30m
        alertname: FirnFsyncFailing
        exp_alerts: []

  - name: a slow disk, but not a rare slow fsync
    interval: 1m
    input_series:
      - series: 'firn_fsync_seconds_bucket{instance="slow", le="0.25"}'
        values: 0+900x20
      - series: 'firn_fsync_seconds_bucket{instance="slow", le="1.0"}'
        values: 0+1000x20
      - series: 'firn_fsync_seconds_bucket{instance="slow", le="+Inf"}'
        values: 0+1000x20
      - series: 'firn_fsync_seconds_bucket{instance="fast", le="0.25"}'
        values: 0+995x20
      - series: 'firn_fsync_seconds_bucket{instance="fast", le="1.0"}'
        values: 0+1000x20
      - series: 'firn_fsync_seconds_bucket{instance="fast", le="+Inf"}'
        values: 0+1000x20
    alert_rule_test:
      - eval_time: 15m
        alertname: FirnFsyncSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: slow}
            exp_annotations:
              summary: One fsync in a hundred on slow takes over 250 ms.
              runbook_url: docs/operate/runbook.md#firnfsyncslow

  - name: many tiny blocks, but not small commits, large ones, or maintenance of an idle table
    interval: 1m
    input_series:
      - series: 'firn_commit_seconds_count{table="a.tiny", outcome="committed"}'
        values: 0+10x50
      - series: 'firn_manifest_blocks_total{table="a.tiny"}'
        values: 0+500x50
      - series: 'firn_manifest_block_bytes_count{table="a.tiny", stage="encoded"}'
        values: 0+500x50
      - series: 'firn_manifest_block_bytes_sum{table="a.tiny", stage="encoded"}'
        values: 0+150000x50
      - series: 'firn_commit_seconds_count{table="a.small", outcome="committed"}'
        values: 0+10x50
      - series: 'firn_manifest_blocks_total{table="a.small"}'
        values: 0+20x50
      - series: 'firn_manifest_block_bytes_count{table="a.small", stage="encoded"}'
        values: 0+20x50
      - series: 'firn_manifest_block_bytes_sum{table="a.small", stage="encoded"}'
        values: 0+6000x50
      - series: 'firn_commit_seconds_count{table="a.large", outcome="committed"}'
        values: 0+10x50
      - series: 'firn_manifest_blocks_total{table="a.large"}'
        values: 0+500x50
      - series: 'firn_manifest_block_bytes_count{table="a.large", stage="encoded"}'
        values: 0+500x50
      - series: 'firn_manifest_block_bytes_sum{table="a.large", stage="encoded"}'
        values: 0+30000000x50
      - series: 'firn_commit_seconds_count{table="a.idle", outcome="committed"}'
        values: 0+0x50
      - series: 'firn_manifest_blocks_total{table="a.idle"}'
        values: 0+2x50
      - series: 'firn_manifest_block_bytes_count{table="a.idle", stage="encoded"}'
        values: 0+2x50
      - series: 'firn_manifest_block_bytes_sum{table="a.idle", stage="encoded"}'
        values: 0+600x50
    alert_rule_test:
      - eval_time: 45m
        alertname: FirnBlocksDegenerate
        exp_alerts:
          - exp_labels: {severity: warning, table: a.tiny}
            exp_annotations:
              summary: The manifests of a.tiny are written in many tiny blocks.
              runbook_url: docs/operate/runbook.md#firnblocksdegenerate

  - name: dead letters that keep coming, but not one bad batch
    interval: 1m
    input_series:
      - series: 'firn_records_total{table="a.bad", outcome="rejected"}'
        values: 0+1x30
      - series: 'firn_records_total{table="a.once", outcome="rejected"}'
        values: 0+0x4 900+0x25
      - series: 'firn_records_total{table="a.once", outcome="committed"}'
        values: 0+900x30
    alert_rule_test:
      - eval_time: 20m
        alertname: FirnDeadLettersRising
        exp_alerts:
          - exp_labels: {severity: warning, table: a.bad}
            exp_annotations:
              summary: Records for a.bad keep going to its dead letters.
              runbook_url: docs/operate/runbook.md#firndeadlettersrising

  - name: lag that grows, but not lag that drains, is level, or swings
    interval: 1m
    input_series:
      - series: 'firn_source_lag_records{source="kafka", topic="growing"}'
        values: 0+500x40
      - series: 'firn_source_lag_records{source="kafka", topic="draining"}'
        values: 900000-9000x40
      - series: 'firn_source_lag_records{source="kafka", topic="level"}'
        values: 50000+0x40
      - series: 'firn_source_lag_records{source="kafka", topic="swinging"}'
        values: 0+20000x3 0+20000x3 0+20000x3 0+20000x3 0+20000x3 0+20000x3 0+20000x3 0+20000x3 0+20000x3 0+20000x3
    alert_rule_test:
      - eval_time: 35m
        alertname: FirnLagGrowing
        exp_alerts:
          - exp_labels: {severity: warning, source: kafka, topic: growing}
            exp_annotations:
              summary: Firn is falling behind growing on kafka.
              runbook_url: docs/operate/runbook.md#firnlaggrowing

  - name: no lag alert while traffic rises and each minute's commit takes all that waits
    interval: 30s
    input_series:
      - series: 'firn_source_lag_records{source="kafka", topic="paced"}'
        values: 20000+30000x1 20400+30600x1 20800+31200x1 21200+31800x1 21600+32400x1 22000+33000x1 22400+33600x1 22800+34200x1 23200+34800x1 23600+35400x1 24000+36000x1 24400+36600x1 24800+37200x1 25200+37800x1 25600+38400x1 26000+39000x1 26400+39600x1 26800+40200x1 27200+40800x1 27600+41400x1 28000+42000x1 28400+42600x1 28800+43200x1 29200+43800x1 29600+44400x1 30000+45000x1 30400+45600x1 30800+46200x1 31200+46800x1 31600+47400x1 32000+48000x1 32400+48600x1 32800+49200x1 33200+49800x1 33600+50400x1 34000+51000x1 34400+51600x1
    alert_rule_test:
      - eval_time: 35m
        alertname: FirnLagGrowing
        exp_alerts: []

  - name: a route that any replica has stopped
    interval: 1m
    input_series:
      - series: 'firn_route_stopped{source="kafka", topic="clicks", instance="a"}'
        values: 0 1+0x5
      - series: 'firn_route_stopped{source="kafka", topic="clicks", instance="b"}'
        values: 0+0x6
      - series: 'firn_route_stopped{source="kafka", topic="orders", instance="a"}'
        values: 0+0x6
    alert_rule_test:
      - eval_time: 3m
        alertname: FirnRouteStopped
        exp_alerts:
          - exp_labels: {severity: critical, source: kafka, topic: clicks}
            exp_annotations:
              summary: Firn has stopped reading clicks on kafka.
              runbook_url: docs/operate/runbook.md#firnroutestopped

  - name: a route that stays paused on any replica, but not one that recovers
    interval: 1m
    input_series:
      - series: 'firn_route_paused{source="kafka", topic="clicks", instance="a"}'
        values: 0 1+0x9
      - series: 'firn_route_paused{source="kafka", topic="clicks", instance="b"}'
        values: 0+0x10
      - series: 'firn_route_paused{source="amqp", topic="orders", instance="a"}'
        values: 0 1 1 1 0 0 1 1 1 1 0
    alert_rule_test:
      - eval_time: 8m
        alertname: FirnRoutePaused
        exp_alerts:
          - exp_labels: {severity: warning, source: kafka, topic: clicks}
            exp_annotations:
              summary: Firn has paused reading clicks on kafka.
              runbook_url: docs/operate/runbook.md#firnroutepaused

  - name: log that stays held, but not log that is released with each commit
    interval: 1m
    input_series:
      - series: 'firn_source_held_log_bytes{source="postgres", topic="shop:public.*"}'
        values: 0+1000000000x30
      - series: 'firn_source_held_log_bytes{source="postgres", topic="busy:public.*"}'
        values: 6000000000+0x9 1000000000 6000000000+0x9 1000000000 6000000000+0x8
    alert_rule_test:
      - eval_time: 30m
        alertname: FirnSourceLogHeld
        exp_alerts:
          - exp_labels: {severity: critical, source: postgres, topic: "shop:public.*"}
            exp_annotations:
              summary: PostgreSQL keeps over 5 GB of log for Firn's route from shop:public.*.
              runbook_url: docs/operate/runbook.md#firnsourcelogheld

  - name: a backlog that grows or stands, but not one that drains, swings or is small
    interval: 5m
    input_series:
      - series: 'firn_compaction_backlog_bytes{table="a.growing", instance="a"}'
        values: 0+20000000x48
      - series: 'firn_compaction_backlog_bytes{table="a.growing", instance="b"}'
        values: 0+0x48
      - series: 'firn_compaction_backlog_bytes{table="a.standing"}'
        values: 500000000+0x48
      - series: 'firn_compaction_backlog_bytes{table="a.backfilled"}'
        values: 0+0x19 9000000000-100000000x28
      - series: 'firn_compaction_backlog_bytes{table="a.swinging"}'
        values: 0+200000000x4 0+200000000x4 0+200000000x4 0+200000000x4 0+200000000x4 0+200000000x4 0+200000000x4 0+200000000x4 0+200000000x4
      - series: 'firn_compaction_backlog_bytes{table="a.small"}'
        values: 0+1000000x48
    alert_rule_test:
      - eval_time: 210m
        alertname: FirnCompactionBehind
        exp_alerts:
          - exp_labels: {severity: warning, table: a.growing}
            exp_annotations:
              summary: Compaction is not catching up with a.growing.
              runbook_url: docs/operate/runbook.md#firncompactionbehind
          - exp_labels: {severity: warning, table: a.standing}
            exp_annotations:
              summary: Compaction is not catching up with a.standing.
              runbook_url: docs/operate/runbook.md#firncompactionbehind

  - name: maintenance that fails again and again, but not once
    interval: 1m
    input_series:
      - series: 'firn_maintenance_failures_total{task="compact"}'
        values: 0+0x9 1+0x9 2+0x9 3+0x9
      - series: 'firn_maintenance_failures_total{task="expire"}'
        values: 0+0x9 1+0x29
    alert_rule_test:
      - eval_time: 25m
        alertname: FirnUpkeepFailing
        exp_alerts: []
      - eval_time: 35m
        alertname: FirnUpkeepFailing
        exp_alerts:
          - exp_labels: {severity: warning, task: compact}
            exp_annotations:
              summary: The maintenance task compact has failed repeatedly in the last hour.
              runbook_url: docs/operate/runbook.md#firnupkeepfailing
