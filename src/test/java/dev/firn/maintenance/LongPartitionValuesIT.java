package dev.firn.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.schedule.TaskType;
import dev.firn.table.commit.LongPartitionValues;
import java.util.List;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.data.GenericRecord;
import org.junit.jupiter.api.Test;

class LongPartitionValuesIT extends MaintenanceFixture {
    private static final int VALUE_BYTES = 256 << 10;

    @Test
    void manifestIsSplitByTheSizeOfItsPartitionValuesHoweverWellTheyCompress() {
        replica.declare(TABLE, """
                {"columns": [{"name": "z", "type": "string"}], "partitionBy": ["z"]}""");
        PartitionSpec spec = table().spec();
        GenericRecord partition = GenericRecord.create(spec.partitionType());
        partition.set(0, "x".repeat(VALUE_BYTES));
        long files = Runtime.getRuntime().maxMemory() / 8 / VALUE_BYTES + 1;
        AppendFiles append = table().newFastAppend();
        for (int file = 0; file < files; file++) {
            append.appendFile(DataFiles.builder(spec)
                    .withPath(table().location() + "/data/" + file + ".parquet")
                    .withPartition(partition)
                    .withFileSizeInBytes(100)
                    .withRecordCount(1)
                    .build());
        }
        append.commit();
        assertThat(manifests()).hasSize(1);
        assertThatThrownBy(() -> LongPartitionValues.requireRoomToRemove(table()))
                .hasMessageContaining("wait for maintenance to split it");

        maintenance.runIfDue(NAME, TaskType.MANIFESTS);

        assertThat(manifests()).hasSize(3).noneMatch(manifest -> LongPartitionValues.overfill(table(), manifest));
        assertThat(manifests().stream()
                        .mapToLong(ManifestFile::existingFilesCount)
                        .sum())
                .isEqualTo(files);
    }

    private List<ManifestFile> manifests() {
        return SnapshotFiles.currentManifests(table());
    }
}
