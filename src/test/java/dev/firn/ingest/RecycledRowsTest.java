package dev.firn.ingest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.IcebergValues;
import dev.firn.model.vector.LongVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Batches that are large enough for their arrays to serve later ones. */
class RecycledRowsTest {
    private static final int ROWS = 3000;

    @Test
    void noRowShowsAValueOfAnotherBatch(@TempDir Path directory) {
        try (TestCatalog catalog = new TestCatalog(directory);
                Replica replica = new Replica(catalog.store())) {
            IntStream.range(0, 4)
                    .mapToObj(sender -> CompletableFuture.runAsync(
                            () -> IntStream.range(0, 3)
                                    .forEach(batch -> replica.append(
                                            "shop.t" + sender % 2,
                                            IntStream.range(0, ROWS)
                                                    .mapToObj(row -> line((sender * 3L + batch) * ROWS + row))
                                                    .toArray(String[]::new))),
                            task -> new Thread(task).start()))
                    .toList()
                    .forEach(CompletableFuture::join);

            List<Record> rows = Stream.of("shop.t0", "shop.t1")
                    .flatMap(table -> replica.rows(table).stream())
                    .toList();
            assertThat(rows.stream().map(row -> row.getField("id")).distinct()).hasSize(12 * ROWS);
            assertThat(rows).allMatch(row -> Objects.equals(row.getField("text"), text((Long) row.getField("id"))));
        }
    }

    @Test
    void arrayServesTheNextVectorAndTheOldOneCannotBeRead() {
        LongVector first = filled(1);
        long[] array = first.values();

        first.recycle();

        assertThat(filled(2).values()).isSameAs(array);
        assertThatThrownBy(() -> IcebergValues.get(Types.LongType.get(), first, 0))
                .isInstanceOf(IndexOutOfBoundsException.class);
    }

    private static LongVector filled(long value) {
        LongVector vector = (LongVector) ColumnVector.of(Types.LongType.get(), MemoryBudget.unlimited());
        vector.add(0, value);
        vector.expect(70_000);
        return vector;
    }

    private static String line(long id) {
        return "{\"id\": %d, \"text\": %s}".formatted(id, text(id) == null ? null : '"' + text(id) + '"');
    }

    private static String text(long id) {
        return id % 7 == 3 ? null : "text of row " + id;
    }
}
