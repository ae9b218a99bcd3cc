package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Limits;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import io.micrometer.core.instrument.Meter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

class TableRegistryTest extends TwoReplicas {
    @Test
    void meterOfATableThatAnotherEngineHasNamedOddlyStopsNoEviction() {
        one.registry.counter("firn.records", "table", "shop.old..v1");
        one.registry.counter("firn.records", "table", "shop.dropped");

        one.tables.evictDropped();

        assertThat(one.registry
                        .find("firn.records")
                        .tag("table", "shop.dropped")
                        .meters())
                .isEmpty();
    }

    @Test
    void droppedTableThatNobodyTouchesIsEvictedWithItsMeters() {
        one.appendKeyed(TABLE, "k", id(1));
        one.append("shop.stays", id(1));
        List<Meter.Id> meters = metersOf(TABLE);
        store.catalog().dropTable(NAME.identifier(), false);

        one.tables.evictDropped();

        assertThat(one.tables.known(NAME)).isEmpty();
        assertThat(metersOf(TABLE)).isEmpty();
        assertThat(metersOf("shop.stays")).isNotEmpty();
        one.appendKeyed(TABLE, "k", id(2));
        assertThat(metersOf(TABLE)).isNotEmpty().containsExactlyInAnyOrderElementsOf(meters);
        assertThat(ids()).containsExactly(2L);
    }

    @Test
    void batchThatWaitsDuringAnEvictionStillLands() {
        one.append(TABLE, id(1));
        CompletableFuture<IngestResult> waiting = one.submit(TABLE, Replica.Mode.QUEUE, null, List.of(), id(2));

        one.tables.evict(NAME);

        assertThat(Replica.await(waiting).accepted()).isOne();
        assertThat(ids()).containsExactly(1L, 2L);
    }

    @Test
    void hungCreationHoldsUpNoOtherAndCountsTowardTheLimit() {
        CompletableFuture<Void> hanging = new CompletableFuture<>();
        CompletableFuture<Void> release = new CompletableFuture<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (step == FaultyCatalog.Step.CREATE && table.equals(NAME)) {
                    hanging.complete(null);
                    release.join();
                }
            }
        });
        DataSize size = DataSize.ofMegabytes(32);
        try (Replica limited = new Replica(faulty, clock, Replica.UNPACED, new Limits(size, size, 64, 2000, 2, size))) {
            CompletableFuture<IngestResult> hung = limited.submit(TABLE, Replica.Mode.REQUEST, null, List.of(), id(1));
            Replica.await(hanging);

            assertThat(limited.append("shop.second", id(1)).accepted()).isOne();
            assertThatThrownBy(() -> limited.append("shop.third", id(1))).hasMessageContaining("firn.limits.tables");

            release.complete(null);
            assertThat(Replica.await(hung).accepted()).isOne();
        }
    }

    private List<Meter.Id> metersOf(String table) {
        return one.registry.getMeters().stream()
                .map(Meter::getId)
                .filter(id -> table.equals(id.getTag("table")))
                .toList();
    }
}
