package dev.firn.maintenance.cleanup;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.Trigger;
import dev.firn.table.commit.MetadataSize;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.util.JsonUtil;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each history is made of copies of one real snapshot, dated back from now. */
class DefaultHistoryTest extends MaintenanceFixture {
    private static final Duration MINUTE = Duration.ofMinutes(1);

    @BeforeEach
    void createTable() {
        create();
        trickle(0, 1);
    }

    @Test
    void keepsTheSnapshotOfADayAgoAndAllLaterOnes() {
        List<Snapshot> kept = kept(history(1600, MINUTE, Map.of()));

        assertThat(kept).hasSize(24 * 60 + 1);
        assertThat(age(kept.get(0))).isEqualTo(Duration.ofDays(1));
    }

    @Test
    void aDayOfATableThatIsWrittenAndReadWithoutPauseFits() {
        List<Snapshot> kept = kept(history(5000, Duration.ofHours(1).dividedBy(200), Map.of()));

        assertThat(age(kept.get(0))).isEqualTo(Duration.ofDays(1));
    }

    @Test
    void aQuietTableKeepsAThousandSnapshotsHoweverOld() {
        assertThat(kept(history(1100, Duration.ofHours(1), Map.of()))).hasSize(999);
    }

    @Test
    void theMetadataStaysUnderItsLimit() {
        TableMetadata table = history(3960, Duration.ofSeconds(10), Map.of("note", "x".repeat(400)));

        assertThat(bytes(kept(table))).isBetween(2_900_000L, 3_900_000L);
    }

    @Test
    void aTableThatCommitsAllTheTimeKeepsSmallMetadata() {
        assertThat(bytes(kept(history(2500, Duration.ofMillis(200), Map.of())))).isBetween(1_200_000L, 1_300_000L);
    }

    @Test
    void oldFilesShortenItOnlyPastAGigabyteAndFourTimesTheTable() {
        assertThat(kept(replacing(900_000, 1000))).hasSize(1 + (1 << 30) / 900_000);
        assertThat(kept(replacing(2_000_000, 600_000_000))).hasSize(1 + 1200);
        assertThat(kept(replacing(500_000, 1000))).hasSize(1441);
        assertThat(kept(replacing(2_000_000, 1_000_000_000))).hasSize(1441);
        assertThat(kept(replacing(1_000_000_000, 1000))).hasSize(999);
    }

    @Test
    void aPropertyOrAnErasureOverridesIt() {
        TableMetadata table = history(1200, MINUTE, Map.of());

        assertThat(kept(with(table, "firn.history.max-snapshots", "1000"))).hasSize(999);
        assertThat(kept(with(table, "history.expire.max-snapshot-age-ms", "3600000")))
                .hasSize(61);
        assertThat(kept(table, new Trigger.Erasure(0))).hasSize(1);
    }

    private TableMetadata replacing(long bytesInEachCommit, long tableBytes) {
        return history(
                1500,
                MINUTE,
                Map.of("removed-files-size", "" + bytesInEachCommit, "total-files-size", "" + tableBytes));
    }

    private static TableMetadata with(TableMetadata table, String property, String value) {
        return TableMetadata.buildFrom(table)
                .setProperties(Map.of(property, value))
                .discardChanges()
                .build();
    }

    private List<Snapshot> kept(TableMetadata table) {
        return kept(table, new Trigger.Schedule());
    }

    private List<Snapshot> kept(TableMetadata table, Trigger trigger) {
        SnapshotRetention.Removal removal =
                new SnapshotRetention(table, trigger, clock.millis()).removal(replica.tables.get(NAME));
        return table.snapshots().stream()
                .filter(snapshot -> !removal.snapshotIds().contains(snapshot.snapshotId()))
                .toList();
    }

    private Duration age(Snapshot snapshot) {
        return Duration.ofMillis(clock.millis() - snapshot.timestampMillis());
    }

    private static long bytes(List<Snapshot> snapshots) {
        return snapshots.stream().mapToLong(MetadataSize::bytes).sum();
    }

    private TableMetadata history(int count, Duration apart, Map<String, String> moreSummary) {
        ObjectNode json = JsonUtil.parse(TableMetadataParser.toJson(metadata()), ObjectNode.class::cast);
        ObjectNode model = (ObjectNode) json.get("snapshots").get(0);
        moreSummary.forEach(((ObjectNode) model.get("summary"))::put);
        ArrayNode snapshots = json.putArray("snapshots");
        for (long id = 1; id <= count; id++) {
            snapshots.add(model.deepCopy()
                    .put("snapshot-id", id)
                    .put("parent-snapshot-id", id - 1)
                    .put("sequence-number", id)
                    .put("timestamp-ms", clock.millis() - (count - id) * apart.toMillis()));
        }
        json.remove(List.of("refs", "snapshot-log"));
        json.putArray("snapshot-log").addObject().put("snapshot-id", count).put("timestamp-ms", clock.millis());
        json.put("current-snapshot-id", count).put("last-sequence-number", count);
        return TableMetadataParser.fromJson(json);
    }
}
