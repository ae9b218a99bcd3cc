package dev.firn.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.testing.ClockedDisk;
import dev.firn.testing.Replica;
import dev.firn.testing.RestCatalogServer;
import dev.firn.testing.TestCatalog;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class RestCatalogMaintenanceTest extends MaintenanceFixture {
    @Test
    void everyTaskWorksThroughARestCatalog() {
        create("firn.history.max-snapshots", "2");
        trickle(0, 4);
        try (RestCatalogServer server = new RestCatalogServer(store.catalog());
                TestCatalog client = new TestCatalog(
                        directory.resolve("client"),
                        new ClockedDisk(clock),
                        64_000,
                        RestCatalogServer.clientProperties(server.port()),
                        clock);
                Replica remote = new Replica(client.store(), clock)) {
            MaintenanceService overRest = remote.maintenance(SETTINGS);
            overRest.runAll(NAME);
            clock.advance(Duration.ofDays(4));
            overRest.runAll(NAME);
        }

        assertThat(table().snapshots()).hasSize(3);
        assertThat(onDisk())
                .filteredOn(file -> file.toString().endsWith(".parquet"))
                .hasSize(1);
        assertThat(ids()).isEqualTo(range(0, 4));
    }
}
