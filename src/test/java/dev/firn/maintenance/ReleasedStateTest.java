package dev.firn.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.api.inspect.TableVerifier;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.maintenance.cleanup.FreedFileList;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.UpdateProperties;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.ClassPathResource;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** Reads the state and the side files that the first release wrote for a table at file:///lake/shop/orders. Never regenerate them. */
class ReleasedStateTest extends MaintenanceFixture {
    private static final String SAMPLES = "released/state-v1/";
    private static final String SAMPLE_LOCATION = "file:///lake/shop/orders";

    @BeforeEach
    void adoptTheSamples() throws IOException {
        create("firn.idempotency.window", "36500d");
        table().newAppend().set("firn.commit", "5").commit();
        String json = new ClassPathResource(SAMPLES + "properties.json").getContentAsString(StandardCharsets.UTF_8);
        UpdateProperties update = table().updateProperties();
        JsonMapper.shared()
                .readValue(
                        json.replace(SAMPLE_LOCATION, table().location()), new TypeReference<Map<String, String>>() {})
                .forEach(update::set);
        update.commit();
        for (StateProperties.SideFile file : StateProperties.sideFiles(metadata())) {
            Files.write(path(file.path()), new ClassPathResource(SAMPLES + file.name()).getContentAsByteArray());
        }
    }

    @Test
    void receiptsGiveTheirFirstAnswersAfterFurtherCommits() {
        replica.appendKeyed(TABLE, "batch-3", row(5, 0));

        IngestResult repeat = replica.appendKeyed(TABLE, "batch-1", "[{\"id\":1},{\"id\":2},{\"id\":3000000000}]");

        assertThat(repeat)
                .extracting(
                        IngestResult::duplicate,
                        IngestResult::accepted,
                        IngestResult::rejected,
                        IngestResult::snapshotId)
                .map(String::valueOf)
                .containsExactly("true", "2", "1", "4290324292270995684");
        assertThat(ids()).containsExactly(5L);
    }

    @Test
    void aLeaseAndAClaimOfPriorityHoldNothingUpAndGoWithTheNextCommit() {
        table().updateProperties().set("firn.state.priority", "[\"claim\"]").commit();
        assertThat(metadata().properties()).containsKey("firn.state.upkeep");

        replica.append(TABLE, row(5, 0));

        assertThat(metadata().properties()).doesNotContainKeys("firn.state.upkeep", "firn.state.priority");
    }

    @Test
    void offsetsStandWhereTheyStood() {
        SourceId replay = new SourceId("replay", "0a21e3f0-7a8e-4897-b261-2bb48cbdce55", "shop.orders__dead_letters");

        assertThat(SourceOffsets.all(metadata()))
                .containsExactly(new SourceOffsets.PartitionOffset(replay, 0, 2, false));
    }

    @Test
    void freedListsAreRead() {
        List<String> freed = new ArrayList<>();
        FreedFileList.of(metadata()).forEach(list -> list.read(table().io(), freed::add));
        clock.jump(Duration.between(clock.instant(), Instant.ofEpochMilli(1_798_277_588_867L)));

        assertThat(freed).hasSize(11 + 4).allMatch(location -> location.startsWith(SAMPLE_LOCATION));
        assertThat(FreedFileList.of(metadata()))
                .extracting(FreedFileList::throughSequence)
                .containsExactly(4L, 6L);
        assertThat(new TableVerifier(store.store()).verify(NAME).problems()).isEmpty();
    }
}
