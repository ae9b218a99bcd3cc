package dev.firn.table.deadletter;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.replay.DeadLetterReplay;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.avro.io.BinaryData;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.parquet.Parquet;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

/** How letters lie in their files, and what reading them costs. */
class DeadLetterStorageTest extends TwoReplicas {
    private static final String LETTERS = NAME.deadLetters().toString();
    private static final long BIG = 3_000_000_000L;

    @BeforeEach
    void narrowColumn() {
        declareId("int");
    }

    @Test
    void pendingFileOfTheReleaseIsRead() {
        List<DeadLetter> letters = new ArrayList<>();

        StagedDeadLetterFile.read(
                org.apache.iceberg.Files.localInput("src/test/resources/released/pending-dead-letters.avro"),
                2,
                entry -> letters.add(entry.letter()));

        assertThat(letters)
                .extracting(letter -> new String(letter.raw().bytes(), UTF_8).strip())
                .containsExactly("x,Tromsø", "3000000000,Oslo");
        assertThat(letters.get(1)).satisfies(letter -> {
            assertThat(letter.raw().format()).isEqualTo(InputFormat.CSV);
            assertThat(letter.raw().context()).contains("id,city");
            assertThat(letter.field()).isEqualTo("id");
            assertThat(letter.reason()).contains("3000000000");
            assertThat(letter.origin()).isEqualTo("http from 127.0.0.1, record 2");
            assertThat(letter.receivedAt()).isAfter("2026-01-01T00:00:00Z");
        });
    }

    @Test
    void pendingFileOfALaterVersionIsRefused() throws IOException {
        one.append(TABLE, "bad");
        Path file = files("_firn-dead-letters").get(0);
        Files.writeString(
                file,
                Files.readString(file, ISO_8859_1).replace("firn.version\u00024", "firn.version\u00025"),
                ISO_8859_1);

        assertThatThrownBy(() ->
                        StagedDeadLetterFile.read(org.apache.iceberg.Files.localInput(file.toFile()), 1, entry -> true))
                .hasMessageContaining("upgrade this Firn");
    }

    @Test
    void changesKeepWhatTheyWereToDoInBothFiles() throws IOException {
        Payload key = new Payload(InputFormat.AVRO_RECORD, new byte[] {2}, "\"int\"", null);
        DeadLetter plain =
                new DeadLetter(Payload.of(InputFormat.JSON, new byte[1]), "Bad", null, "here", Instant.EPOCH);
        DeadLetter change = new DeadLetter(
                plain.raw(),
                "Bad",
                null,
                "here",
                Instant.EPOCH,
                new ChangeMode(ChangeMode.Operation.TOMBSTONE, ChangeMode.Envelope.DEBEZIUM),
                key,
                42);

        one.tables.get(NAME).commit(attempt -> {
            one.deadLetterQueue.stage(attempt, List.of(plain, change));
            return true;
        });

        assertThat(two.deadLetters(TABLE)).usingRecursiveComparison().isEqualTo(List.of(plain, change));
        assertThat(new String(Files.readAllBytes(files("_firn-dead-letters").get(0)), UTF_8))
                .contains("firn.version\u00024");
        one.deadLetterQueue.deliver(NAME);
        assertThat(two.column(LETTERS, "format")).containsExactly("json", "json");
        assertThat(two.deadLetters(TABLE)).usingRecursiveComparison().isEqualTo(List.of(plain, change));

        assertThat(one.replay.run(NAME).rejected()).isEqualTo(2);
        assertThat(two.deadLetters(TABLE))
                .usingRecursiveComparison()
                .ignoringFields("reason")
                .isEqualTo(List.of(plain, change));
    }

    @Test
    void schemaThatLettersShareIsStoredOnceAndServesTheirReplay() throws IOException {
        appendAvro(600);

        assertThat(Files.size(files("_firn-dead-letters").get(0))).isLessThan(300_000);
        assertThat(two.column(LETTERS, "context"))
                .hasSize(600)
                .filteredOn(Objects::nonNull)
                .hasSize(2);
        try (DeadLetterPage first = open().read(0, 1)) {
            assertThat(first.letters().get(0).letter().raw().context()).hasSizeGreaterThan(100_000);
        }
        declareId("long");
        assertThat(one.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(600, 0, 0));
        assertThat(ids()).hasSize(600).doesNotHaveDuplicates();
    }

    @Test
    void rowsWithoutTheirOwnSchemaHaveThePlainFormat() {
        appendAvro(4);

        assertThat(two.rows(LETTERS))
                .extracting(row -> row.getField("format") + " " + (row.getField("context") != null))
                .containsExactly("avro_record false", "avro_record false", "avro_record true", "avro_record true");
    }

    @Test
    void lettersWhoseSchemaAnotherEngineDeletedStayListed() {
        appendAvro(4);
        rewriteLetters(List.of(1L, 2L, 3L));
        declareId("long");

        assertThat(one.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(2, 1, 0));

        assertThat(two.deadLetters(TABLE))
                .singleElement()
                .matches(letter -> letter.reason().contains("dead letter 4"));
    }

    @Test
    void rowsInAnyOrderAreReadInPagesByTheirIds() {
        appendBad(300, 100);
        List<Long> shuffled = new ArrayList<>(LongStream.rangeClosed(1, 300)
                .filter(id -> id % 50 != 0)
                .boxed()
                .toList());
        Collections.shuffle(shuffled, new Random(1));
        rewriteLetters(shuffled);

        DeadLetterReader reader = open();
        List<Long> read = new ArrayList<>();
        for (long after = 0; after < 300; after += 30) {
            try (DeadLetterPage page = reader.read(after, after + 30)) {
                page.letters().forEach(each -> read.add(each.id()));
            }
        }

        assertThat(read).isEqualTo(shuffled.stream().sorted().toList());
    }

    @Test
    void pageOfALargeFileDoesNotReadTheRowsBeforeOrAfterIt() throws IOException {
        appendBad(100, 60_000);
        Path file = Path.of(two.table(LETTERS)
                .currentSnapshot()
                .addedDataFiles(two.table(LETTERS).io())
                .iterator()
                .next()
                .location()
                .replaceFirst("^file:", ""));
        // These bytes are in the first and the last of the payloads' pages.
        byte[] bytes = Files.readAllBytes(file);
        Arrays.fill(bytes, 20_000, 40_000, (byte) 0);
        Arrays.fill(bytes, bytes.length - 100_000, bytes.length - 60_000, (byte) 0);
        Files.write(file, bytes);

        try (DeadLetterPage page = open().read(50, 55)) {
            assertThat(page.letters()).extracting(DeadLetter.Numbered::id).containsExactly(51L, 52L, 53L, 54L, 55L);
        }
    }

    @Test
    void readingPaysIntoTheBudgetUntilThePageIsClosed() {
        appendBad(6, 1_000_000);

        try (DeadLetterPage page = open().read(0, 6)) {
            assertThat(page.through()).isEqualTo(4);
            assertThat(two.budget.usedBytes()).isBetween(4_000_000L, 4_200_000L);
        }
        try (Reservation taken = two.budget.reserve()) {
            taken.grow(two.budget.capacityBytes() - 500_000);
            assertThatThrownBy(() -> open().read(0, 6)).isInstanceOf(BudgetFullException.class);
        }
        assertThat(two.budget.usedBytes()).isZero();
    }

    @Test
    void letterLargerThanASmallBufferStaysListedAndHoldsUpNoReplay() {
        appendBad(1, 2_000_000);
        appendBad(1, 10);
        declareId("long");
        Limits small =
                new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 100, 10, DataSize.ofMegabytes(1));

        try (Replica replica = new Replica(store.store(), clock, Replica.UNPACED, small)) {
            assertThat(replica.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(1, 1, 0));
            assertThat(replica.deadLetters(TABLE))
                    .singleElement()
                    .matches(letter -> letter.raw().length() > 2_000_000);
        }
    }

    @Test
    void replayRemovesItsLettersFromAFileThatCompactionJoinedWithLaterOnes() {
        appendBad(3, 10);
        declareId("long");
        one.tables.refresh(NAME);
        beforeNextSwap(() -> {
            two.append(TABLE, "later");
            rewriteLetters(List.of(1L, 2L, 4L, 3L));
        });

        assertThat(one.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(3, 0, 0));

        assertThat(two.column(LETTERS, "id")).containsExactly(4L);
    }

    private DeadLetterReader open() {
        return DeadLetterReader.open(two.tables, two.deadLetterQueue, NAME);
    }

    private void declareId(String type) {
        two.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"%s\"}]}".formatted(type));
    }

    private void appendBad(int count, int length) {
        one.append(
                TABLE,
                IntStream.range(0, count)
                        .mapToObj(i -> "{\"id\":%d,\"text\":\"%s\"}".formatted(BIG + i, randomText(i, length)))
                        .toArray(String[]::new));
    }

    /** Records of two long schemas in turn. */
    private void appendAvro(int count) {
        List<String> schemas = IntStream.range(0, 2)
                .mapToObj(i ->
                        "{\"type\":\"record\",\"name\":\"R\",\"doc\":\"%s\",\"fields\":[{\"name\":\"id\",\"type\":\"long\"}]}"
                                .formatted(randomText(i, 130_000)))
                .toList();
        MessageArena messages = new MessageArena();
        for (int i = 0; i < count; i++) {
            byte[] record = new byte[10];
            int length = BinaryData.encodeLong(BIG + i, record, 0);
            messages.add(
                    new Payload(InputFormat.AVRO_RECORD, Arrays.copyOf(record, length), schemas.get(i % 2), null),
                    null,
                    0);
        }
        Replica.await(one.submit(TABLE, Replica.Mode.URGENT_QUEUE, messages, Map.of(), List.of()));
    }

    private static String randomText(long seed, int length) {
        byte[] bytes = new byte[length / 2];
        new Random(seed).nextBytes(bytes);
        return HexFormat.of().formatHex(bytes);
    }

    /** Replaces the dead-letter table's files by one that has these rows in this order, as another engine may. */
    private void rewriteLetters(List<Long> ids) {
        Table table = store.catalog().loadTable(NAME.deadLetters().identifier());
        Map<Object, Record> rows =
                two.rows(LETTERS).stream().collect(Collectors.toMap(row -> row.getField("id"), row -> row));
        try {
            DataWriter<Record> writer = Parquet.writeData(
                            table.io().newOutputFile(table.locationProvider().newDataLocation("joined.parquet")))
                    .forTable(table)
                    .createWriterFunc(GenericParquetWriter::create)
                    .build();
            try (writer) {
                ids.forEach(id -> writer.write(rows.get(id)));
            }
            table.newOverwrite()
                    .overwriteByRowFilter(Expressions.alwaysTrue())
                    .addFile(writer.toDataFile())
                    .commit();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
