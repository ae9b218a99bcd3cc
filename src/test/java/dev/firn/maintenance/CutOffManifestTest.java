package dev.firn.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.api.inspect.ManifestListing;
import java.io.IOException;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.TableProperties;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What still works on a table without a key whose first manifest is cut off. */
class CutOffManifestTest extends MaintenanceFixture {
    private ManifestFile damaged;

    @BeforeEach
    void damage() throws IOException {
        create(TableProperties.MANIFEST_MIN_MERGE_COUNT, "3");
        trickle(0, 1);
        damaged = SnapshotFiles.currentManifests(table()).get(0);
        cutOffAfterHeader(damaged);
        trickle(1, 2);
    }

    @Test
    void appendsGoOnUnlessTheyWouldMergeIt() {
        assertThatThrownBy(() -> trickle(2, 3)).hasStackTraceContaining(damaged.path());

        replica.declare(TABLE, "{\"properties\": {\"commit.manifest-merge.enabled\": \"false\"}}");
        trickle(2, 3);

        assertThat(SnapshotFiles.currentManifests(table())).hasSize(3).contains(damaged);
    }

    @Test
    void listingNamesItAndShowsTheOthers() {
        ManifestListing listing = ManifestListing.read(replica.table(TABLE), 0, 10);

        assertThat(listing.manifests().get(0).entries()).isOne();
        assertThat(listing.manifests().get(1).problem()).contains(damaged.path());
    }
}
