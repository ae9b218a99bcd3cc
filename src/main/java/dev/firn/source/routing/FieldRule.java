package dev.firn.source.routing;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import dev.firn.record.tape.FieldPath;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.text.Excerpts;
import java.util.Set;
import java.util.SortedMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The rule of {@code route-by}: a record goes to the table that is named after the base and the value of one field. */
public record FieldRule(FieldPath field) implements RoutingRule {
    /**
     * The rule for a {@code route-by} parameter or setting.
     *
     * @throws IllegalArgumentException with a message that starts with {@code route-by}
     */
    public static FieldRule parse(String routeBy, ChangeMode mode) {
        if (mode.envelope() != ChangeMode.Envelope.NONE) {
            throw new IllegalArgumentException(
                    "route-by beside an envelope, whose deletes need not hold the field: leave one out");
        }
        return new FieldRule(FieldPath.parse(routeBy)
                .orElseThrow(() -> new IllegalArgumentException(
                        "route-by '%s': give one field's name, with dots between nested names"
                                .formatted(Excerpts.of(routeBy)))));
    }

    @Override
    public SortedMap<TableName, SourceBatch> split(
            SourceBatch batch,
            Supplier<TargetTable> base,
            @Nullable Set<TableName> fedTables,
            BatchDecoder decoder,
            Reservation memory) {
        return BatchSplitter.split(batch, base.get(), field, fedTables, decoder, memory);
    }

    /** The field may be readable next time: the message's schema may turn up, or a replica may have more memory for it. */
    @Override
    public boolean isProvisional(MessageArena messages, int message) {
        Payload value = messages.payload(message);
        return (value.format() == InputFormat.UNREADABLE && !(value.cause() instanceof UnreadableCause.NoSchemaId))
                || (!messages.rejections().isEmpty() && messages.rejections().containsKey(message));
    }
}
