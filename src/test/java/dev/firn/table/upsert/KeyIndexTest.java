package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.table.commit.OpenTable;
import dev.firn.testing.Replica;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

class KeyIndexTest extends UpsertFixture {
    private final MeterRegistry registry = new SimpleMeterRegistry();

    @Test
    void idleIndexMakesRoomAndOneThatCannotFitSaysSo() {
        load("a.first", 25_000);
        load("a.second", 25_000);
        load("a.large", 60_000);

        try (UpsertService service = service()) {
            Stream.of("a.first", "a.first", "a.second").forEach(table -> lookUp(service, table));
            assertThat(rowsRead("a.first")).isEqualTo(25_000);
            assertThatThrownBy(() -> lookUp(service, "a.large")).hasMessageContaining("raise firn.upsert.index-size");
            lookUp(service, "a.first");
            assertThat(rowsRead("a.first")).isEqualTo(50_000);
        }
    }

    @Test
    void entriesOfFilesThatHaveLeftTheTableAreDropped() {
        load(TABLE, 20_000);
        try (UpsertService service = service()) {
            lookUp(service, TABLE);
            store.table(TABLE)
                    .newDelete()
                    .deleteFromRowFilter(Expressions.alwaysTrue())
                    .commit();
            upsert("{'id':1}");

            lookUp(service, TABLE);

            assertThat(registry.get("firn.upsert.index.entries").gauge().value())
                    .isEqualTo(1);
        }
    }

    private UpsertService service() {
        return new UpsertService(
                new UpsertSettings(directory, DataSize.ofMegabytes(1)),
                one.tables,
                one.budget,
                Replica.LIMITS,
                registry,
                clock);
    }

    private void load(String table, int keys) {
        one.declare(table, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        one.append(table, LongStream.range(0, keys).mapToObj(key -> id(key)).toArray(String[]::new));
    }

    private void lookUp(UpsertService service, String name) {
        OpenTable table = one.tables.get(TableName.parse(name));
        ChangeSet none = new ChangeSet(List.of(), new UpsertKey(List.of(1), null));
        try (UpsertCommit commit = service.newCommit(table)) {
            table.commit(attempt -> commit.begin(attempt, none).orElseThrow());
        }
    }

    private double rowsRead(String table) {
        return registry.get("firn.upsert.indexed.rows")
                .tag("table", table)
                .counter()
                .count();
    }
}
