# Merged into what springdoc finds in the controllers. Objects merge, and lists are appended to.
info:
  title: Firn
  version: v1
  description: >-
    Turns batches of records into Apache Iceberg tables. A 200 means that the rows are on stable storage: committed or,
    on a busy table, in the journal, from which they are committed within about a minute.
    After a 4xx nothing of the request is stored. After a 5xx or a broken connection a batch is stored whole or not at
    all, and sending it again with the same Idempotency-Key is safe. The routes under /iceberg follow Iceberg's REST
    catalog specification, and are not repeated here.
security: [{bearer: []}, {basic: []}, {}]
tags:
  - {name: Write, description: Needs the write scope.}
  - {name: Read, description: Needs the read scope.}
  - {name: Administer, description: Needs the admin scope.}

paths:
  /v1/tables:
    get:
      tags: [Read]
      summary: List the tables that the caller may read
      responses:
        "200":
          content:
            application/json:
              example: {tables: [web.clicks, web.clicks__dead_letters]}

  /v1/summaries:
    get:
      tags: [Read]
      summary: List tables with their status, size, freshness and ingest rate
      description: >-
        `failing`, `paused` and `withDeadLetters` count the matching tables of all pages.
        `uncreated` has up to 100 names that are failing and
        are no table yet. A status is that of the replica that answers.
      responses:
        "200":
          content:
            application/json:
              example:
                total: 1
                failing: 0
                paused: 0
                withDeadLetters: 0
                tables:
                  - {table: web.clicks, rows: 2, dataFiles: 1, deleteFiles: 0, bytes: 918, snapshotId: "8411306519231871",
                     lastCommitAt: "2026-01-02T03:04:05Z", lastAppendAt: "2026-01-02T03:04:05Z", rowsPerSecond: 0.03,
                     deadLetters: 0, status: {state: ok, reason: null, since: null}}
                unreadable: []
                uncreated:
                  - table: shop.orders
                    status: {state: failing, reason: "Route from kafka orders: Cannot ask Kafka", since: "2026-01-02T03:04:05Z"}

  /v1/routes:
    get:
      tags: [Read]
      summary: List the queue routes as this replica sees them, the worst first
      description: Only those into tables that the caller may read. `table` keeps those of one table.
      responses:
        "200":
          content:
            application/json:
              example:
                routes:
                  - {source: kafka, topic: clicks, table: web.clicks, state: running, reason: null,
                     since: "2026-01-02T03:04:05Z", lagRecords: 12}

  /v1/tables/{table}:
    get:
      tags: [Read]
      summary: Describe a table
      description: >-
        `journal` counts the acknowledged records that wait for their commit, and is null while its database is down. `holder` is
        the replica that commits them. `historySince` is the earliest time that time travel reaches.
      responses:
        "200":
          content:
            application/json:
              example:
                {table: web.clicks, rows: 2, dataFiles: 1, deleteFiles: 0, bytes: 918, snapshotId: "8411306519231871",
                 lastCommitAt: "2026-01-02T03:04:05Z", lastAppendAt: "2026-01-02T03:04:05Z", rowsPerSecond: 0.03,
                 deadLetters: 0, status: {state: ok, reason: null, since: null},
                 location: "s3://lake/web/clicks", formatVersion: 2, snapshots: 1, historySince: "2026-01-02T03:04:05Z",
                 journal: {records: 12, oldest: "2026-01-02T03:04:06Z"}, holder: firn-0-5d41402a,
                 columns: [{name: id, type: long, required: true, doc: null}], partitionBy: ["bucket(16, id)"],
                 sortBy: [id], key: [], properties: {firn.maintenance.enabled: "true"},
                 positions: [{source: kafka, topic: clicks, partition: 0, offset: 1500, rolledBack: false}]}
        "404": {$ref: "#/components/responses/NoTable"}
    put:
      tags: [Administer]
      summary: Declare or change a table
      description: >-
        Creates the table, or adds, widens, renames, converts and drops columns and changes partitioning, sort order, key and
        properties. What is left out stays as it is. With `dry-run`, the body may only convert columns, and the reply has `dryRun`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Declaration"}
            example:
              columns:
                - {name: id, type: long, required: true}
                - {name: ts, type: timestamptz}
                - {name: geo, type: "struct<lat: double, lon: double>"}
              partitionBy: ["day(ts)", "bucket(16, id)"]
              sortBy: [id, ts desc]
              properties: {firn.schema.evolution: add, firn.schema.on-mismatch: adapt}
      responses:
        "200":
          description: The table was there, and is now as declared
          content:
            application/json:
              example: {table: web.clicks, created: false}
        "201":
          description: The table was created
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Declared"}
              example: {table: web.clicks, created: true}
        "202":
          description: A conversion has begun. The table's description shows it as `conversion` until it is done
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Declared"}
              example: {table: web.clicks, created: false}
        "409": {$ref: "#/components/responses/Incompatible"}
        "413": {$ref: "#/components/responses/TooLarge"}
    delete:
      tags: [Administer]
      summary: Drop a table and its dead letters
      description: >-
        Commits what waits in the journal first. If that fails, only a purge goes on. Records that come afterwards create the table
        anew, unless `firn.auto-create` is false.
      responses:
        "204":
          description: The table is dropped and, with `purge`, its files are deleted
        "404": {$ref: "#/components/responses/NoTable"}
        "409":
          description: A route feeds the table or it may not be purged, and it stays; or it is dropped, and some of its files remain
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/ProblemDetail"}

  /v1/tables/{table}/records:
    get:
      tags: [Read]
      summary: Read some of the newest rows
      description: Newest first. `truncated` says that a bound on bytes ended the list before `limit` did.
      responses:
        "200":
          content:
            application/json:
              example: {snapshotId: "8411306519231871", records: [{id: 2, page: /cart}, {id: 1, page: /home}], truncated: false}
        "404": {$ref: "#/components/responses/NoTable"}
        "429": {$ref: "#/components/responses/Busy"}
    post:
      tags: [Write]
      operationId: append
      summary: Append a batch
      description: >-
        Answers once the batch is committed or, on a busy table, in the journal.
        Creates the namespace, the table and new columns as needed. Bad records
        become dead letters, and the others land. If the table's `firn.schema.on-mismatch` is `adapt`, a value that does
        not fit its column widens it or goes into `_rescued`, and its record lands too.
      parameters:
        - {name: table, in: path, required: true, schema: {type: string}}
        - name: on-error
          in: query
          description: With `reject`, one bad record makes the answer a 422, and nothing is stored.
          schema: {type: string, enum: [dead-letter, reject], default: dead-letter}
        - name: wait
          in: query
          description: With `commit`, the reply waits for its commit, even if the table is busy and would answer from the journal.
          schema: {type: string, enum: [commit]}
        - name: dry-run
          in: query
          description: With `true`, nothing is stored or created, and `rows` in the reply shows the first rows.
          schema: {type: boolean}
        - name: route-by
          in: query
          description: >-
            A field, with dots between nested names. Each record goes to `{table}_{value}`, or without a usable value to the
            table itself. The request is then atomic for each table, and not across them.
          schema: {type: string}
        - name: op
          in: query
          description: >-
            For an upsert table. `patch` keeps the fields that a record leaves out, and `delete` deletes by the key's fields.
          schema: {type: string, enum: [upsert, patch, delete]}
        - name: envelope
          in: query
          description: For an upsert table, in place of `op`. The records are Debezium change events.
          schema: {type: string, enum: [debezium]}
        - name: Idempotency-Key
          in: header
          description: Quoted or bare. A repeat stores nothing, and gets the first counts with `duplicate` set.
          schema: {type: string, minLength: 1}
          example: orders-2026-01-02-17
        - name: Content-Encoding
          in: header
          description: How the body is compressed.
          schema: {type: string, enum: [gzip, zstd, deflate, identity]}
      requestBody:
        content:
          application/json:
            schema:
              description: One object, an array of objects, or objects one after another.
              oneOf: [{type: object}, {type: array, items: {type: object}}]
            example: [{id: 1, page: /home}, {id: 2, page: /cart}]
          application/x-ndjson:
            schema: {type: string, description: One object a line. application/jsonl is the same.}
            example: "{\"id\": 1, \"page\": \"/home\"}\n{\"id\": 2, \"page\": \"/cart\"}\n"
          text/csv:
            schema:
              type: string
              description: >-
                A header row, then rows, split by comma, semicolon, tab or bar. With `text/csv; header=absent`, the cells
                are the table's columns in their order.
            example: "id,page\n1,/home\n2,/cart\n"
          text/tab-separated-values:
            schema: {type: string}
            example: "id\tpage\n1\t/home\n"
          application/avro:
            schema: {type: string, format: binary, description: An Avro container file.}
          application/vnd.apache.parquet:
            schema: {type: string, format: binary, description: A Parquet file.}
      responses:
        "200":
          description: >-
            The batch is durable. If `committed` is false it waits in the journal, and `snapshotId`, `deleted` and `superseded` are
            null. `filtered` counts the records that the table's filter has dropped.
            `rescued` counts the accepted records with a value in `_rescued`, and `addedColumns`
            names the columns that the batch added. `errors` holds the first 10 bad records, counted from 1. `warnings`
            holds up to 10 sentences on values that were stored otherwise than expected. On an upsert table, `deleted`
            counts the deletes that were applied and `superseded` the records that lost to a newer version. A duplicate repeats only
            `accepted`, `rejected` and `snapshotId`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Appended"}
              example:
                {table: web.clicks, accepted: 2, rejected: 1, filtered: 0, rescued: 0, deleted: 0, superseded: 0, duplicate: false,
                 committed: true, snapshotId: "8411306519231871", addedColumns: [page],
                 errors: [{record: 2, field: id, reason: Cannot store 2.9 in long column id}],
                 warnings: []}
        "404": {$ref: "#/components/responses/NoTable"}
        "408": {$ref: "#/components/responses/Stalled"}
        "409":
          description: Debezium's events show a change of their source table. The detail holds the request that goes on
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/ProblemDetail"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "422": {$ref: "#/components/responses/Refused"}
        "429": {$ref: "#/components/responses/Busy"}

  /v1/tables/{table}/otlp/v1/logs:
    post:
      tags: [Write]
      operationId: exportLogs
      summary: Append OpenTelemetry logs
      description: >-
        OTLP/HTTP. Stores a row for each log record, as an append does. A reply has the request's encoding, and the body
        of a failure is a `google.rpc.Status`.
      parameters:
        - {name: table, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema: {type: object, description: An ExportLogsServiceRequest.}
            example: {resourceLogs: [{scopeLogs: [{logRecords: [{timeUnixNano: "1700000000000000000", body: {stringValue: paid}}]}]}]}
          application/x-protobuf:
            schema: {type: string, format: binary, description: An ExportLogsServiceRequest.}
      responses:
        "200":
          description: The batch is durable. `partialSuccess` is there if records became dead letters.
          content:
            application/json:
              schema: {type: object, description: An ExportLogsServiceResponse.}
              example: {partialSuccess: {rejectedLogRecords: "1", errorMessage: Cannot store 1 of the log records}}
            application/x-protobuf:
              schema: {type: string, format: binary, description: An ExportLogsServiceResponse.}
        "400": {$ref: "#/components/responses/OtlpFailure"}
        "401": {$ref: "#/components/responses/OtlpFailure"}
        "403": {$ref: "#/components/responses/OtlpFailure"}
        "413": {$ref: "#/components/responses/OtlpFailure"}
        "429": {$ref: "#/components/responses/OtlpFailure"}
        "503": {$ref: "#/components/responses/OtlpFailure"}

  /v1/otlp/{namespace}/v1/logs:
    post:
      tags: [Write]
      operationId: exportNamespaceLogs
      summary: Append OpenTelemetry logs to a namespace's table `logs`
      description: OTLP/HTTP, as on a table's own route for logs. Stores a row for each log record.
      parameters:
        - {name: namespace, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema: {type: object, description: An ExportLogsServiceRequest.}
            example: {resourceLogs: [{scopeLogs: [{logRecords: [{body: {stringValue: paid}}]}]}]}
          application/x-protobuf:
            schema: {type: string, format: binary, description: An ExportLogsServiceRequest.}
      responses:
        "200": {$ref: "#/components/responses/OtlpSuccess"}
        "400": {$ref: "#/components/responses/OtlpFailure"}
        "401": {$ref: "#/components/responses/OtlpFailure"}
        "403": {$ref: "#/components/responses/OtlpFailure"}
        "413": {$ref: "#/components/responses/OtlpFailure"}
        "429": {$ref: "#/components/responses/OtlpFailure"}
        "503": {$ref: "#/components/responses/OtlpFailure"}

  /v1/otlp/{namespace}/v1/traces:
    post:
      tags: [Write]
      operationId: exportTraces
      summary: Append OpenTelemetry traces to a namespace's table `spans`
      description: OTLP/HTTP, as on a table's own route for logs. Stores a row for each span.
      parameters:
        - {name: namespace, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema: {type: object, description: An ExportTraceServiceRequest.}
            example: {resourceSpans: [{scopeSpans: [{spans: [{name: GET /cart, kind: 2}]}]}]}
          application/x-protobuf:
            schema: {type: string, format: binary, description: An ExportTraceServiceRequest.}
      responses:
        "200": {$ref: "#/components/responses/OtlpSuccess"}
        "400": {$ref: "#/components/responses/OtlpFailure"}
        "401": {$ref: "#/components/responses/OtlpFailure"}
        "403": {$ref: "#/components/responses/OtlpFailure"}
        "413": {$ref: "#/components/responses/OtlpFailure"}
        "429": {$ref: "#/components/responses/OtlpFailure"}
        "503": {$ref: "#/components/responses/OtlpFailure"}

  /v1/otlp/{namespace}/v1/metrics:
    post:
      tags: [Write]
      operationId: exportMetrics
      summary: Append OpenTelemetry metrics to a namespace's table `metrics`
      description: OTLP/HTTP, as on a table's own route for logs. Stores a row for each data point.
      parameters:
        - {name: namespace, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema: {type: object, description: An ExportMetricsServiceRequest.}
            example: {resourceMetrics: [{scopeMetrics: [{metrics: [{name: queue.depth, gauge: {dataPoints: [{asInt: "3"}]}}]}]}]}
          application/x-protobuf:
            schema: {type: string, format: binary, description: An ExportMetricsServiceRequest.}
      responses:
        "200": {$ref: "#/components/responses/OtlpSuccess"}
        "400": {$ref: "#/components/responses/OtlpFailure"}
        "401": {$ref: "#/components/responses/OtlpFailure"}
        "403": {$ref: "#/components/responses/OtlpFailure"}
        "413": {$ref: "#/components/responses/OtlpFailure"}
        "429": {$ref: "#/components/responses/OtlpFailure"}
        "503": {$ref: "#/components/responses/OtlpFailure"}

  /v1/tables/{table}/webhook:
    post:
      tags: [Write]
      operationId: receiveWebhook
      summary: Append a signed webhook
      description: >-
        Takes a body that is signed with one of the table's secrets in `firn.webhooks`, and no token. A delivery is stored
        once, however often it is repeated within three days.
      security: []
      parameters:
        - {name: table, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema: {type: object, description: The event.}
            example: {id: evt_1, type: invoice.paid}
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {payload: {type: string, description: The event as JSON.}}}
      responses:
        "200":
          description: The event is durable, as a row or a dead letter.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Appended"}
              example:
                {table: hooks.stripe, accepted: 1, rejected: 0, filtered: 0, rescued: 0, deleted: 0, superseded: 0, duplicate: false,
                 committed: true, snapshotId: "8411306519231871", addedColumns: [], errors: [], warnings: []}
        "404": {$ref: "#/components/responses/NoTable"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}

  /v1/tables/{table}/manifests:
    get:
      tags: [Read]
      summary: List the current snapshot's manifests with their Avro blocks
      responses:
        "200":
          content:
            application/json:
              example:
                snapshotId: "8411306519231871"
                total: 1
                manifests:
                  - {path: "s3://lake/web/clicks/metadata/4f1c-m0.avro", content: data, entries: 1, blocks: 1, bytes: 7104,
                     layout: [{entries: 1, encodedBytes: 262, storedBytes: 201}], problem: null}
        "404": {$ref: "#/components/responses/NoTable"}
        "429": {$ref: "#/components/responses/Busy"}

  /v1/tables/{table}/activity:
    get:
      tags: [Read]
      summary: Show this replica's commit latency, fsync latency and lag for a table
      responses:
        "200":
          content:
            application/json:
              example:
                commit: {count: 3, meanSeconds: 0.02, buckets: [{upToSeconds: 0.025, count: 3}, {upToSeconds: null, count: 0}]}
                fileSync: {count: 0, meanSeconds: null, buckets: []}
                directorySync: {count: 0, meanSeconds: null, buckets: []}
                sources: [{source: kafka, topic: clicks, lagRecords: 12, stopped: false, paused: false}]
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/tables/{table}/dead-letters:
    get:
      tags: [Read]
      summary: List the dead letters that wait for a replay, oldest first
      description: "`payload` holds the exact bytes in Base64, and `text` the same for reading."
      responses:
        "200":
          content:
            application/json:
              example:
                total: 1
                deadLetters:
                  - {id: 1, reason: Cannot store 2.9 in long column id, field: id, origin: "http from 10.0.0.7, record 2",
                     receivedAt: "2026-01-02T03:04:05Z", format: json, payload: eyJpZCI6Mi45fQ==, text: '{"id":2.9}'}
                next: null
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/tables/{table}/dead-letters/replay:
    post:
      tags: [Administer]
      summary: Try the dead letters again
      description: >-
        Each lands once, however often this is repeated. One that is still bad stays listed. If any lost to a newer change
        of an upsert table, `superseded` counts them. `deleted`, `rescued` and `filtered` are also left out when they are 0.
      responses:
        "200":
          content:
            application/json:
              example: {accepted: 2, rejected: 1}
        "404": {$ref: "#/components/responses/NoTable"}
        "429": {$ref: "#/components/responses/Busy"}

  /v1/tables/{table}/dead-letters/discard:
    post:
      tags: [Administer]
      summary: Give dead letters up
      description: Takes either `ids` or `all`. An id that no waiting letter has is ignored.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ids: {type: array, items: {type: integer, format: int64}}
                all: {type: boolean}
            example: {ids: [17, 18]}
      responses:
        "200":
          content:
            application/json:
              example: {discarded: 2}
        "404": {$ref: "#/components/responses/NoTable"}
        "429": {$ref: "#/components/responses/Busy"}

  /v1/tables/{table}/maintenance:
    post:
      tags: [Administer]
      summary: Run all maintenance now
      description: Answers when it is done. `skipped` says what was left undone on purpose, and why.
      responses:
        "200":
          content:
            application/json:
              example:
                table: web.clicks
                compaction: {filesBefore: 120, filesAfter: 1, bytesBefore: 110160, bytesAfter: 2214}
                manifests: {filesBefore: 21, filesAfter: 1, blocksBefore: 21, blocksAfter: 1, bytesBefore: 152400, bytesAfter: 7190}
                rowsExpired: 0
                deadLettersExpired: 0
                snapshotsExpired: 0
                filesFreed: 0
                filesDeleted: 0
                orphansDeleted: 0
                skipped: []
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/tables/{table}/flush:
    post:
      tags: [Write]
      summary: Commit all that any replica has acknowledged for the table
      responses:
        "200":
          content:
            application/json:
              example: {snapshotId: "8411306519231871"}
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/journal/{uuid}:
    delete:
      tags: [Administer]
      summary: Discard the records that wait for a table which another engine has dropped
      description: Needs the admin scope for every table. There is no way back.
      responses:
        "200":
          content:
            application/json:
              example: {discarded: 12}
        "404":
          description: No records wait for this UUID
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/ProblemDetail"}
        "409":
          description: The catalog has the table, under any name, so its records stay
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/ProblemDetail"}

  /v1/tables/{table}/verify:
    post:
      tags: [Administer]
      summary: Check that every file of the current snapshot is whole
      description: >-
        `recovery` names the newest intact metadata file, if that is later than the catalog's, or if the rows cannot be
        read from the catalog's.
      responses:
        "200":
          content:
            application/json:
              example:
                {table: web.clicks, intact: false, snapshotId: "8411306519231871", checkedFiles: 4, damagedFiles: 1,
                 problems: [{path: "s3://lake/web/clicks/data/9d2e.parquet", reason: The file is missing}]}
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/tables/{table}/restore:
    post:
      tags: [Administer]
      summary: Set the table to one of its metadata files
      description: >-
        The file must lie in the table's metadata folder, and its current snapshot must be intact. `replaced` is the file
        that the catalog named before. `lostSideFiles` are those that no longer exist, and that the table now does without.
      requestBody:
        required: true
        content:
          application/json:
            example: {metadata: "s3://lake/web/clicks/metadata/00042-5e1c.metadata.json"}
      responses:
        "200":
          content:
            application/json:
              example:
                {table: web.clicks, metadataLocation: "s3://lake/web/clicks/metadata/00042-5e1c.metadata.json",
                 replaced: "s3://lake/web/clicks/metadata/00007-a90b.metadata.json", snapshotId: "8411306519231871",
                 lostSideFiles: []}
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/tables/{table}/positions:
    put:
      tags: [Administer]
      summary: Set where the table reads on in a Kafka topic
      description: >-
        Gives the next offset to read for each partition; -1 is the earliest that there is. `topicId` is needed unless
        the table has read exactly one topic of that name. In place of `offsets`, a `timestamp` with a zone, or in
        milliseconds since 1970, sets every partition to its first message at or after that time.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TopicOffsets"}
            example: {topic: clicks, offsets: {"0": 1500, "1": -1}}
      responses:
        "200":
          content:
            application/json:
              example: {topic: clicks, topicId: ZmlybmZpcm5maXJuZmlybg, offsets: {"0": 1500, "1": -1}}
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/tables/{table}/files/retry:
    post:
      tags: [Administer]
      summary: Try files again that are not loaded
      description: >-
        Without `file`, the table's routes try the files that have failed again, and load what rollbacks have removed.
        With it, they read on in that file although it has changed, if it still begins with what the table has.
        `fromStart` loads all of it instead, beside the rows that the table has of it.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FilesRetry"}
            example: {}
      responses:
        "200":
          content:
            application/json:
              example: {file: null, fromStart: false}
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/tables/{table}/migration:
    post:
      tags: [Administer]
      summary: Go on after a change of a mirror's source table
      description: >-
        Says what has happened at the source, for the change that has stopped a Debezium route or caused a 409. `id` is
        in the reason for the stop, and alone accepts the change as it is. `rename` gives the new name for each former
        one, and `fill` the value that earlier rows have in a new column. The table changes when the event comes again.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id]
              properties:
                id: {type: string}
                rename: {type: object, additionalProperties: {type: string}}
                fill: {type: object}
            example: {id: 2k7f0qz1xw9ab, rename: {name: full_name}, fill: {country: "NO"}}
      responses:
        "200":
          content:
            application/json:
              example: {table: shop_app.users}
        "404": {$ref: "#/components/responses/NoTable"}

  /v1/tables/{table}/resync:
    post:
      tags: [Administer]
      summary: Copy a mirror again, or empty it for a new snapshot of its source
      description: >-
        A table that a PostgreSQL route feeds keeps its rows until a new copy replaces them. Of any other table, this
        removes all rows. The table keeps its offsets, and takes on the columns and the key of the next event. Events
        from before `from`, which the reason for a stop gives, are passed over. Take the snapshot afterwards.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              properties:
                from: {type: string}
            example: {from: "1798686487000:2199023274676:1798686487441:0:17"}
      responses:
        "200":
          content:
            application/json:
              example: {table: shop_app.users}
        "404": {$ref: "#/components/responses/NoTable"}
