package dev.firn.source.amqp;

import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.source.OperationHeader;
import dev.firn.source.routing.FieldRule;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Which queue goes to which table.
 *
 * @param deduplicate whether a message that is published again, with the same {@code message-id} and body, lands once
 * @param prefetch the most messages that may wait for their commit
 * @param routeBy the field whose value, after the table's name, names each record's table
 * @param op what each record does to an upsert table, unless its message has an {@link OperationHeader}
 * @param envelope {@code debezium} if the records are change events
 */
record AmqpRoute(
        String queue,
        String table,
        @DefaultValue("json") BodyFormat format,
        boolean deduplicate,
        @DefaultValue("5000") int prefetch,
        @Nullable String routeBy,
        @Nullable String op,
        @Nullable String envelope) {

    /** The {@code source} label of metrics. */
    static final String SOURCE = QueueOrigin.TYPE;

    private static final int MAX_PREFETCH = 65_535;

    /** What a message's body holds. */
    enum BodyFormat {
        JSON(InputFormat.JSON, "application/json"),
        NDJSON(InputFormat.NDJSON, "application/x-ndjson"),
        CSV(InputFormat.CSV, "text/csv"),
        TSV(InputFormat.TSV, "text/tab-separated-values"),
        AVRO(InputFormat.AVRO, "application/avro");

        final InputFormat decodedAs;
        final String mediaType;

        BodyFormat(InputFormat decodedAs, String mediaType) {
            this.decodedAs = decodedAs;
            this.mediaType = mediaType;
        }
    }

    AmqpRoute {
        if (queue == null || queue.isBlank()) {
            throw invalid("queue, which is missing: give the name of a queue");
        }
        if (table == null) {
            throw invalid("table, which is missing: give it as namespace.table");
        }
        queue = queue.strip();
        table = table.strip();
        try {
            TableName.parse(table).requireWritable();
        } catch (TableName.InvalidException e) {
            throw invalid("table. " + e.getMessage());
        }
        try {
            ChangeMode.parse(op, envelope);
        } catch (IllegalArgumentException e) {
            throw invalid("op or envelope. " + e.getMessage());
        }
        try {
            Optional.ofNullable(routeBy).ifPresent(field -> FieldRule.parse(field, ChangeMode.parse(op, envelope)));
        } catch (IllegalArgumentException e) {
            throw invalid(String.valueOf(e.getMessage()));
        }
        if (prefetch < 1 || prefetch > MAX_PREFETCH) {
            throw invalid("prefetch %d: use a value from 1 to %d".formatted(prefetch, MAX_PREFETCH));
        }
    }

    Optional<FieldRule> rule() {
        return Optional.ofNullable(routeBy).map(field -> FieldRule.parse(field, mode()));
    }

    ChangeMode mode() {
        return ChangeMode.parse(op, envelope);
    }

    TableName tableName() {
        return TableName.parse(table);
    }

    private static IllegalArgumentException invalid(String settingAndHint) {
        return new IllegalArgumentException("Invalid firn.amqp.routes[]." + settingAndHint);
    }
}
