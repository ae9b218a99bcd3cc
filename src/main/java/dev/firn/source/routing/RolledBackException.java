package dev.firn.source.routing;

import dev.firn.model.table.TableName;
import dev.firn.table.dedup.SourceOffsets;

/** A routed table was rolled back behind its offsets, so going on would leave a gap in it. */
public final class RolledBackException extends RuntimeException {
    RolledBackException(TableName table, SourceOffsets.PartitionOffset at) {
        super(
                ("Cannot go on without a gap: a rollback of %1$s has removed rows from before offset %2$d of partition %3$d. To accept that,"
                                + " PUT /v1/tables/%1$s/positions with {\"topic\": \"%4$s\", \"topicId\": \"%5$s\", \"offsets\": {\"%3$d\": %2$d}}")
                        .formatted(
                                table,
                                at.offset(),
                                at.partition(),
                                at.source().name(),
                                at.source().id()),
                null,
                false,
                false);
    }
}
