package dev.firn.ingest.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.model.vector.IcebergValues;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.text.Excerpts;
import java.time.Instant;
import java.util.BitSet;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Reads one short JSON value by the rules for records. */
final class SingleValues {
    private final BatchDecoder decoder;

    SingleValues(BatchDecoder decoder) {
        this.decoder = decoder;
    }

    /**
     * The value as Iceberg holds it in memory.
     *
     * @throws IncompatibleDeclarationException if a required column of this type cannot hold it
     */
    Object read(TableName table, String column, Type type, String json, boolean isHashed) {
        TableMetadata oneColumn = TableMetadata.newTableMetadata(
                new Schema(Types.NestedField.required(1, column, type)),
                PartitionSpec.unpartitioned(),
                "unused",
                isHashed ? Map.of(FirnTableProperties.HASH, "*") : Map.of());
        Payload record = Payload.of(
                InputFormat.JSON,
                "{%s:%s}".formatted(TextNode.valueOf(column), json).getBytes(UTF_8));
        try (Reservation memory = MemoryBudget.unlimited()) {
            DecodeResult decoded = decoder.decode(
                    TargetTable.of(table.toString(), oneColumn),
                    new RequestOrigin("")
                            .batch(table, Instant.EPOCH, record, ChangeMode.DEFAULT, null, ErrorPolicy.REJECT),
                    new BitSet(),
                    Map.of(),
                    memory);
            if (decoded.batch().rows() == 0) {
                throw new IncompatibleDeclarationException(
                        "Cannot fill %s column %s with %s: give \"fill\" a value of that type"
                                .formatted(type, Excerpts.of(column), Excerpts.of(json)));
            }
            return IcebergValues.get(type, decoded.batch().root().field(0), 0);
        }
    }
}
