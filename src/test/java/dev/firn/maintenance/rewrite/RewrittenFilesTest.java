package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.api.inspect.NewestRowsReader;
import dev.firn.api.inspect.TableVerifier;
import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.testing.Batches;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import java.util.stream.StreamSupport;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.Variants;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.io.LocalInputFile;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;
import tools.jackson.databind.json.JsonMapper;

/** What compaction writes, and in how much memory and time. */
class RewrittenFilesTest extends MaintenanceFixture {
    private static final String UUIDS = "{\"columns\": [{\"name\": \"u\", \"type\": \"uuid\"}], \"properties\": {%s}}";
    private static final List<UUID> BOTH_SIGNS = List.of(new UUID(1, 1), new UUID(-1, 1));

    @Test
    void everyUuidIsStillFoundAndNoneIsInADictionary() throws IOException {
        replica.declare(TABLE, UUIDS.formatted(""));
        BOTH_SIGNS.forEach(uuid -> replica.append(
                TABLE, Collections.nCopies(100, "{\"u\": \"" + uuid + "\"}").toArray(String[]::new)));

        maintenance.runAll(NAME);

        assertThat(found(BOTH_SIGNS)).isEqualTo(200);
        assertThat(firstChunk().hasDictionaryPage()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"truncate(16)", "none"})
    void fileWithMisleadingUuidBoundsIsFoundAndRewritten(String metrics) throws IOException {
        replica.declare(TABLE, UUIDS.formatted("\"write.metadata.metrics.default\": \"" + metrics + "\""));
        appendAsIceberg(
                BOTH_SIGNS.stream()
                        .map(uuid -> Batches.record(table().schema().asStruct(), uuid))
                        .toList(),
                null);
        TableVerifier verifier = new TableVerifier(store.store());
        assertThat(found(BOTH_SIGNS)).isZero();
        assertThat(verifier.verify(NAME).problems()).singleElement().asString().contains("UUID", "maintenance");

        maintenance.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(found(BOTH_SIGNS)).isEqualTo(2);
        assertThat(verifier.verify(NAME).intact()).isTrue();
        assertThat(maintenance.runAll(NAME).compaction().filesBefore()).isZero();
    }

    @Test
    void ingestAndCompactionBothWriteBloomFilters() throws IOException {
        create("write.parquet.bloom-filter-enabled.column.id", "true");
        replica.append(TABLE, row(1, 0), row(1000, 0));
        assertThat(firstChunk().getBloomFilterOffset()).isPositive();
        replica.append(TABLE, row(2, 0), row(2000, 0));

        maintenance.runAll(NAME);

        try (ParquetFileReader file =
                ParquetFileReader.open(new LocalInputFile(path(files().get(0).location())))) {
            var filter = file.readBloomFilter(firstChunk());
            assertThat(LongStream.range(0, 3000).filter(id -> filter.findHash(filter.hash(id))))
                    .containsExactly(1L, 2L, 1000L, 2000L);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "write.parquet.compression-codec=brotli",
                "write.parquet.compression-codec=gzip=write.parquet.compression-level=22",
                "write.parquet.page-size-bytes=1=write.parquet.page-row-limit=1",
                "write.parquet.page-size-bytes=2147483647=write.parquet.dict-size-bytes=2147483647",
                "write.target-file-size-bytes=9223372036854775807=commit.manifest.target-size-bytes=9223372036854775807"
            })
    void extremePropertiesWorkInCompactionAsInIngest(String keysAndValues) {
        create(keysAndValues.split("="));
        for (long from : List.of(0L, 5000L)) {
            replica.append(
                    TABLE,
                    range(from, from + 5000).stream().map(id -> row(id, 0)).toArray(String[]::new));
        }

        maintenance.runAll(NAME);

        assertThat(files()).hasSize(1);
        assertThat(ids()).isEqualTo(range(0, 10_000));
    }

    @Test
    void largestRowsThatIngestTakesAreCompactedAndShownInTheSameBudget() {
        limitMemory(DataSize.ofMegabytes(16));
        String text = "x".repeat((8 << 20) - 100_000);
        for (int id = 0; id < 3; id++) {
            replica.append(TABLE, "{\"id\": %d, \"text\": \"%s\"}".formatted(id, text));
            replica.append(TABLE, "{\"id\": %d}".formatted(10 + id));
        }

        maintenance.runAll(NAME);

        assertThat(files()).hasSize(1);
        assertThat(replica.column(TABLE, "text").stream().filter(text::equals)).hasSize(3);
        try (NewestRowsReader reader = new NewestRowsReader(table(), replica.budget)) {
            assertThat(reader.read(2).records()).hasSize(2);
            assertThat(replica.budget.usedBytes()).isGreaterThan(text.length());
        }
        assertThat(replica.budget.usedBytes()).isZero();
    }

    @Test
    void fileWhoseFooterIsFullIsClosedAndThenLeftAlone() {
        create("write.parquet.row-group-size-bytes", "120");
        for (long from = 0; from < 2000; from += 200) {
            replica.append(
                    TABLE,
                    range(from, from + 200).stream().map(id -> row(id, 0)).toArray(String[]::new));
        }

        maintenance.runAll(NAME);

        assertThat(files()).hasSizeBetween(2, 9);
        assertThat(ids()).isEqualTo(range(0, 2000));
        assertThat(maintenance.runAll(NAME).compaction().filesBefore()).isZero();
    }

    @Test
    void longStepEndsEarlyOnlyIfAnotherTableWaitsAndTheBacklogShowsTheRest() {
        create();
        trickle(0, 24);
        maintenance.look(NAME);
        BooleanSupplier waiting = () -> {
            clock.advance(Duration.ofSeconds(6));
            return true;
        };

        assertThat(maintenance.runIfDue(NAME, TaskType.COMPACTION, waiting)).isTrue();
        assertThat(files()).hasSize(23);
        assertThat(backlog()).isPositive();

        assertThat(maintenance.runIfDue(NAME, TaskType.COMPACTION, () -> false)).isFalse();
        assertThat(files()).hasSize(1);
        assertThat(backlog()).isZero();
        assertThat(ids()).isEqualTo(range(0, 24));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void variantsOfAnotherEngineAreKept(boolean shredded) throws IOException {
        Schema schema = new Schema(Types.NestedField.optional(1, "v", Types.VariantType.get()));
        replica.tables.create(NAME, schema, PartitionSpec.unpartitioned(), Map.of("format-version", "3"));
        for (int value = 0; value < 2; value++) {
            appendAsIceberg(
                    List.of(
                            Batches.record(schema.asStruct(), Variant.of(Variants.emptyMetadata(), Variants.of(value))),
                            Batches.record(schema.asStruct())),
                    shredded
                            ? org.apache.parquet.schema.Types.optional(PrimitiveTypeName.INT32)
                                    .named("typed_value")
                            : null);
        }

        maintenance.runAll(NAME);

        assertThat(files()).hasSize(1);
        assertThat(replica.column(TABLE, "v"))
                .<Object>extracting(value -> value == null
                        ? null
                        : ((Variant) value).value().asPrimitive().get())
                .containsExactly(0, null, 1, null);
        try (NewestRowsReader reader = new NewestRowsReader(table(), replica.budget)) {
            assertThat(JsonMapper.shared().writeValueAsString(reader.read(2).records()))
                    .isEqualTo("[{\"v\":null},{\"v\":1}]");
        }
    }

    private double backlog() {
        return replica.registry.get("firn.compaction.backlog").gauge().value();
    }

    private long found(List<UUID> uuids) {
        return uuids.stream()
                .mapToLong(uuid -> StreamSupport.stream(
                                IcebergGenerics.read(table())
                                        .where(Expressions.equal("u", uuid))
                                        .build()
                                        .spliterator(),
                                false)
                        .count())
                .sum();
    }

    private ColumnChunkMetaData firstChunk() throws IOException {
        try (ParquetFileReader file =
                ParquetFileReader.open(new LocalInputFile(path(files().get(0).location())))) {
            return file.getRowGroups().get(0).getColumns().get(0);
        }
    }

    private void appendAsIceberg(List<Record> rows, org.apache.parquet.schema.Type shreddedAs) throws IOException {
        Table table = table();
        DataWriter<Record> writer = Parquet.writeData(table.io()
                        .newOutputFile(table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet")))
                .forTable(table)
                .variantShreddingFunc((id, name) -> shreddedAs)
                .createWriterFunc(GenericParquetWriter::create)
                .build();
        try (writer) {
            rows.forEach(writer::write);
        }
        table.newAppend().appendFile(writer.toDataFile()).commit();
    }
}
