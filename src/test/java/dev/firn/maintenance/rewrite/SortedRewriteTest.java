package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.model.table.TableName;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.storage.parquet.RandomTable;
import dev.firn.table.scan.RowKeys;
import dev.firn.testing.Batches;
import dev.firn.testing.FaultyCatalog;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.NullOrder;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortDirection;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.SortOrderComparators;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;

class SortedRewriteTest extends MaintenanceFixture {
    @Test
    void rowsThatDoNotFitInMemoryAreSpilledAndTiesKeepTheirOrder() {
        limitMemory(DataSize.ofMegabytes(1));
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "part", "type": "int"}], "sortBy": ["part desc"]}""");
        for (int batch = 0; batch < 10; batch++) {
            replica.append(
                    TABLE,
                    range(batch * 3000L, (batch + 1) * 3000L).stream()
                            .map(id -> row(id, id * 7919 % 100))
                            .toArray(String[]::new));
        }
        AtomicInteger written = new AtomicInteger();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                written.addAndGet(step == FaultyCatalog.Step.WRITE ? 1 : 0);
            }
        });

        maintenance.runAll(NAME);

        assertThat(replica.column(TABLE, "id"))
                .isEqualTo(range(0, 30_000).stream()
                        .sorted(Comparator.comparing(id -> -(id * 7919 % 100)))
                        .toList());
        assertThat(files())
                .singleElement()
                .extracting(DataFile::sortOrderId)
                .isEqualTo(table().sortOrder().orderId());
        assertThat(written).as("files, the spilled ones among them").hasValueGreaterThan(50);
        assertThat(onDisk())
                .filteredOn(path -> path.toString().endsWith(".parquet"))
                .hasSize(11);
        assertThat(replica.budget.usedBytes()).isZero();
    }

    @Test
    void rowsOfAThirdOfTheBudgetEachAreSorted() {
        limitMemory(DataSize.ofMegabytes(3));
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"sortBy\": [\"id\"]}");
        for (long id = 11; id >= 0; id--) {
            replica.append(
                    TABLE, "{\"id\": %d, \"text\": \"%s\"}".formatted(id, "x".repeat(id % 3 == 0 ? 10 : 1 << 20)));
        }

        maintenance.runAll(NAME);

        assertThat(replica.column(TABLE, "id")).isEqualTo(range(0, 12));
    }

    @Test
    void fileWhoseKeysWereTooLongIsNotCalledSortedNorRewrittenAgain() {
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"text\", \"type\": \"string\"}], \"sortBy\": [\"text\"]}");
        replica.append(TABLE, "{\"text\": \"b%s\"}".formatted("x".repeat(2000)), "{\"text\": \"a\"}");

        assertThat(maintenance.runAll(NAME).compaction().filesBefore()).isEqualTo(1);

        assertThat(replica.column(TABLE, "text")).first().isEqualTo("a");
        assertThat(files().get(0).sortOrderId())
                .isNotEqualTo(table().sortOrder().orderId());
        assertThat(maintenance.runAll(NAME).skipped()).isEmpty();
        restart();
        assertThat(maintenance.runAll(NAME).compaction().filesBefore()).isZero();

        replica.append(TABLE, "{\"text\": \"c\"}");
        assertThat(maintenance.runAll(NAME).compaction().filesBefore()).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "boolean",
                "int",
                "float",
                "double",
                "timestamptz",
                "string",
                "binary",
                "decimal(9,2)",
                "decimal(38,10)"
            })
    void keysCompareAsIcebergComparesRows(String type) {
        Schema schema = new Schema(
                Types.NestedField.optional(1, "a", Types.fromPrimitiveString(type)),
                Types.NestedField.optional(2, "b", Types.StringType.get()));
        for (int seed = 0; seed < 12; seed++) {
            SortOrder order = SortOrder.builderFor(schema)
                    .sortBy("a", SortDirection.values()[seed % 2], NullOrder.values()[seed / 2 % 2])
                    .desc(Expressions.truncate("b", 2))
                    .build();
            List<Record> rows = new RandomTable(seed).rows(schema, 200);
            ColumnBatch batch = Batches.of(schema, rows);
            RowKeys keys = RowKeys.of(schema, order, 1 << 20);
            InternalRecordWrapper wrapper = new InternalRecordWrapper(schema.asStruct());
            for (int row = 1; row < rows.size(); row++) {
                int expected = SortOrderComparators.forSchema(schema, order)
                        .compare(wrapper.copyFor(rows.get(row - 1)), wrapper.copyFor(rows.get(row)));
                assertThat(Integer.signum(
                                Arrays.compareUnsigned(keys.keyOf(batch, row - 1, 0), keys.keyOf(batch, row, 0))))
                        .as("%s against %s by %s", rows.get(row - 1), rows.get(row), order)
                        .isEqualTo(Integer.signum(expected));
            }
        }
    }

    @Test
    void sortOrderIsDeclaredShownAndTakenAway() {
        replica.declare(TABLE, """
                {"columns": [{"name": "ts", "type": "timestamp"}, {"name": "odd desc", "type": "int"}, {"name": "l", "type": "list<int>"}],
                 "sortBy": ["day(TS)  DESC nulls first", "odd desc"]}""");

        assertThat(description().sortBy()).containsExactly("day(ts) desc nulls first", "odd desc");
        for (String wrong : List.of("l", "l.element", "missing", "day(odd desc)")) {
            assertThatThrownBy(() -> replica.declare(TABLE, "{\"sortBy\": [\"%s\"]}".formatted(wrong)))
                    .hasMessageStartingWith("Cannot sort by \"" + wrong);
        }
        replica.declare(TABLE, "{\"sortBy\": []}");
        assertThat(table().sortOrder().isSorted()).isFalse();
    }
}
