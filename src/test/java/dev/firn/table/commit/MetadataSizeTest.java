package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.TwoReplicas;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class MetadataSizeTest extends TwoReplicas {
    @Test
    void estimateIsCloseToWhatTheMetadataTakes() {
        for (int i = 0; i < 10; i++) {
            one.append(TABLE, "{\"geo\": {\"field_%d\": [1]}}".formatted(i));
        }
        TableMetadata table = one.tables.get(NAME).refresh();

        assertThat(MetadataSize.bytes(table))
                .isBetween(TableMetadataParser.toJson(table).length() * 6L / 10, (long)
                        TableMetadataParser.toJson(table).length());
    }

    @Test
    void schemasThatWouldFillASmallHeapAreRefusedWithTheRemedy() {
        Schema large = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get(), "x".repeat(12_000_000)));
        TableMetadata table = TableMetadata.newTableMetadata(large, PartitionSpec.unpartitioned(), "unused", Map.of());

        MetadataSize.requireRoomForSchemas(TABLE, table, 1 << 30);
        assertThatThrownBy(() -> MetadataSize.requireRoomForSchemas(TABLE, table, 256 << 20))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining("expire the snapshots");
    }
}
