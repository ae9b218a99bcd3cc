package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.IngestResult;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.iceberg.TableProperties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;

class PartitionedPatchTest extends UpsertFixture {

    private static final String DECLARED =
            "{'columns': [{'name': 'id', 'type': 'int'}, {'name': 'n', 'type': 'int'}, {'name': 'z', 'type': 'string'}], 'key': ['id']}";

    @Test
    void patchIsRefusedIfItsRowCanHaveNoPartition() {
        declare(DECLARED);
        String large = "x".repeat(100_000);
        upsert(
                "{'id':1,'n':-2147483648}",
                "{'id':2,'z':'%s'}".formatted(large),
                "{'id':3,'n':-2147483648}",
                "{'id':4}");
        declare("{'partitionBy': ['truncate(10, n)', 'z']}");

        IngestResult result =
                patch("{'id':1,'z':'a'}", "{'id':1,'z':'b'}", "{'id':2,'n':1}", "{'id':3,'n':1}", "{'id':4,'n':1}");

        assertThat(result.errors()).extracting(IngestResult.RecordError::record).containsExactly(1, 2, 3);
        assertThat(result.errors().get(0).reason()).contains("truncate partition");
        assertThat(result.errors().get(2).reason()).contains("firn.limits.partition-value");
        assertThat(rows())
                .containsExactly("(1, -2147483648, null)", "(2, null, " + large + ")", "(3, 1, null)", "(4, 1, null)");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"'partitionBy': ['n']", "'sortBy': ['n']", "'properties': {'firn.upsert.version-column': 'n'}"})
    void columnInUseIsWidenedByTheDeclarationThatItsDeadLetterNames(String use) {
        declare(DECLARED);
        declare("{" + use + "}");
        assertThat(upsert("{'id':1,'n':1}", "{'id':1,'n':5000000000}")
                        .errors()
                        .get(0)
                        .reason())
                .contains("declare n as long with \"convert\": true");

        declare("{'columns': [{'name': 'n', 'type': 'long', 'convert': true}]}");
        one.replay.run(NAME);

        assertThat(rows()).containsExactly("(1, 5000000000, null)");
    }

    @Test
    void recordIsHeldToAPartitioningThatItsReplicaHadNotSeen() {
        declare(DECLARED);
        upsert("{'id':1}");
        two.declare(TABLE, "{\"partitionBy\": [\"truncate(10, n)\"]}");

        assertThat(upsert("{'id':2,'n':-2147483648}").rejected()).isOne();
    }

    @Test
    void longPartitionValuesOfLiveFilesLieOutsideTheHeap() throws IOException {
        declare(DECLARED);
        declare("{'partitionBy': ['z']}");
        upsert("{'id':1,'z':'%s'}".formatted("x".repeat(3900)));

        try (ScratchFile scratch = new ScratchFile(new UpsertSettings(null, DataSize.ofMegabytes(1)), () -> false);
                LiveFiles files = new LiveFiles(scratch, new FileAllowance(1 << 20, () -> false))) {
            files.follow(one.table(TABLE), 2);

            LiveFile file = files.all().iterator().next();
            assertThat(file.partitionBytes()).isGreaterThan(3900);
            assertThat(file.file().partition().get(0, String.class)).hasSize(3900);
        }
    }

    @Test
    void liveFilesOfAllTablesShareOneAllowance() throws IOException {
        declare(DECLARED);
        declare("{'partitionBy': ['z']}");
        upsert("{'id':1,'z':'a'}", "{'id':2,'z':'b'}");
        Deque<LiveFiles> idle = new ArrayDeque<>();
        FileAllowance allowance = new FileAllowance(3 * FileAllowance.FILE_BYTES, () -> {
            LiveFiles evicted = idle.poll();
            if (evicted != null) {
                evicted.close();
            }
            return evicted != null;
        });

        try (ScratchFile scratch = new ScratchFile(new UpsertSettings(null, DataSize.ofMegabytes(1)), () -> false);
                LiveFiles first = new LiveFiles(scratch, allowance);
                LiveFiles second = new LiveFiles(scratch, allowance)) {
            first.follow(one.table(TABLE), 2);
            first.follow(one.table(TABLE), 2);
            assertThatThrownBy(() -> second.follow(one.table(TABLE), 2)).hasMessageContaining("at most 3 files");

            idle.add(first);
            second.follow(one.table(TABLE), 2);

            assertThat(second.all()).hasSize(2);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"binary", "fixed[99]"})
    void rowsAreDeletedInPartitionsWithLongBytes(String type) {
        declare(DECLARED.replace("'string'}]", "'%s'}], 'partitionBy': ['z']".formatted(type)));
        String value = "YWJj".repeat(33);
        upsert("{'id':1,'z':'%s'}".formatted(value), "{'id':2,'z':'%s'}".formatted(value));

        delete("{'id':2}");

        assertThat(two.rows(TABLE))
                .singleElement()
                .satisfies(row -> assertThat(row.getField("id")).isEqualTo(1));
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void rowsChangeInPartitionsWithLongValues(int formatVersion) {
        declare(DECLARED);
        declare("{'partitionBy': ['z'], 'properties': {'format-version': '%d'}}".formatted(formatVersion));
        String value = "é".repeat(201);
        upsert(
                "{'id':1,'z':'%s'}".formatted(value),
                "{'id':2,'z':'%s'}".formatted(value),
                "{'id':3,'z':'%s'}".formatted(value));

        patch("{'id':1,'n':1}");
        delete("{'id':2}");
        assertThat(rows()).containsExactly("(1, 1, " + value + ")", "(3, null, " + value + ")");

        delete("{'id':3}");
        assertThat(one.table(TABLE).properties()).containsEntry(TableProperties.MANIFEST_COMPRESSION, "uncompressed");
        assertThat(summary("total-data-files")).isEqualTo("1");
        assertThat(summary("total-delete-files")).isEqualTo("0");
    }
}
