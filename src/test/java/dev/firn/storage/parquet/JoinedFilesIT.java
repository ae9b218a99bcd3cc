package dev.firn.storage.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.Python;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.Record;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Has pyarrow and DuckDB read files of copied pages, whole and with filters, and the same rows encoded anew. */
class JoinedFilesIT {
    private static final int TABLES = 60;
    private static final String COMPARE = """
            import pathlib, sys
            import duckdb, pyarrow as pa, pyarrow.compute as pc, pyarrow.parquet as pq

            duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})

            def by_arrow(path):
                return pq.ParquetFile(path, arrow_extensions_enabled=False, page_checksum_verification=True).read()

            def leaves(values):
                # Floats are compared by their bits, so that NaN equals NaN and the two zeros differ.
                kind = values.type
                if pa.types.is_struct(kind):
                    return [values.is_valid(), *map(leaves, values.flatten())]
                if pa.types.is_map(kind):
                    return [values.is_valid(), values.offsets, leaves(values.keys), leaves(values.items)]
                if pa.types.is_list(kind):
                    return [values.value_lengths(), leaves(values.flatten())]
                return values.view(f"int{kind.bit_width}") if pa.types.is_floating(kind) else values

            def same(a, b):
                return leaves(a.combine_chunks()) == leaves(b.combine_chunks())

            def by_duck(path, where="true"):
                return duck.execute(f"select t::varchar from (from read_parquet('{path}') where {where}) t").fetchall()

            filters = 0
            for joined in sorted(pathlib.Path(sys.argv[1]).glob("*.joined")):
                encoded = joined.with_suffix(".encoded")
                rows = by_arrow(encoded)
                assert all(same(a, b) for a, b in zip(by_arrow(joined).columns, rows.columns, strict=True)), joined
                assert by_duck(joined) == by_duck(encoded), joined
                for field in rows.schema:
                    if pa.types.is_nested(field.type) or pa.types.is_floating(field.type):
                        continue
                    for row in (0, len(rows) // 2, len(rows) - 1):
                        value, column = rows[field.name][row], pc.field(field.name)
                        wanted = column == value if value.is_valid else column.is_null()
                        found = pq.read_table(joined, filters=wanted, schema=rows.schema, arrow_extensions_enabled=False)
                        assert len(found) == len(rows.filter(wanted)) > 0, (joined, field)
                        duck.execute(f"set variable v = (select {field.name} from read_parquet('{encoded}') limit 1 offset {row})")
                        for test in ("= getvariable('v')", "> getvariable('v')", "is null"):
                            where = f"{field.name} {test}"
                            assert by_duck(joined, where) == by_duck(encoded, where), (joined, where)
                        filters += 1
            print(filters)
            """;

    @Test
    void otherReadersFindTheSameRows(@TempDir Path directory) throws IOException {
        TestWarehouse warehouse = new TestWarehouse();
        for (int seed = 0; seed < TABLES; seed++) {
            RandomTable table = new RandomTable(seed);
            Schema schema = table.schema();
            Map<String, String> properties = RowGroupJoinerTest.properties(table.random());
            List<Record> rows = new ArrayList<>();
            List<DataFile> files = new ArrayList<>();
            for (int part = 0; part < 8; part++) {
                List<Record> more = (part % 3 == 1 ? new RandomTable(-seed - part) : table).rows(schema, 200);
                rows.addAll(more);
                files.addAll(warehouse.write(schema, properties, more));
            }
            // In so little memory, a wide table gets several row groups.
            Optional<List<DataFile>> joined = warehouse.join(schema, properties, files, new MemoryBudget(500_000));
            if (joined.isPresent()) {
                warehouse.copy(joined.get().get(0), directory.resolve(seed + ".joined"));
                warehouse.copy(warehouse.write(schema, properties, rows).get(0), directory.resolve(seed + ".encoded"));
            }
        }

        assertThat(Integer.parseInt(Python.run(COMPARE, directory.toString()).strip()))
                .isGreaterThan(2 * TABLES);
    }
}
