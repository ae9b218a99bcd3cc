package dev.firn.source.routing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import dev.firn.testing.TwoReplicas;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.util.unit.DataSize;

class RouterTest extends TwoReplicas {

    @AfterEach
    void memoryIsGivenBack() {
        await().until(() -> one.budget.usedBytes() == 0);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "Order Completed | _order_completed",
                "../Sign--up!    | _sign_up",
                "a.b/c           | _a_b_c",
                "_dead_letters   | _dead_letters",
                "x__dead_letters | _x_dead_letters",
                "ÄPFEL           | _apfel__30400a85b379",
                "a\u0308pfel!     | _apfel__30400a85b379",
                "a – b           | _a_b",
                "...             | ''",
                "日本             | __cf2abf0c5be3"
            })
    void valueBecomesTheEndOfANameInTheSameNamespace(String value, String end) {
        assertThat(RoutedNames.of(NAME, value)).isEqualTo(new TableName("shop", "orders" + end));
    }

    @Test
    void valuesThatDifferOnlyInOtherLettersNameOtherTables() {
        assertThat(Stream.of("购买_v2", "退款_v2", "v2", "👍 v2", "schon", "schön")
                        .map(value -> RoutedNames.of(NAME, value).requireCreatable()))
                .doesNotHaveDuplicates();
    }

    @Test
    void dotInThePathMayBelongToAName() {
        route("a.b.c", InputFormat.NDJSON, """
                {"id":1,"a.b.c":"x","z":1}
                {"id":2,"a.b":{"c":"y"}}
                {"id":3,"A":{"b.c":"z"}}""");

        assertThat(contents()).isEqualTo(Map.of("_x", List.of(1L), "_y", List.of(2L), "_z", List.of(3L)));
    }

    @Test
    void valueThatWouldNameADeadLetterTableOrIsTooLongStaysWithTheBase() {
        TableName base = TableName.parse("shop.orders_");

        assertThat(RoutedNames.of(base, "dead letters")).isEqualTo(base);
        assertThat(RoutedNames.of(NAME, "a".repeat(194))).isEqualTo(NAME);
        assertThat(RoutedNames.of(NAME, "a".repeat(193)).requireCreatable()).isNotEqualTo(NAME);
    }

    @Test
    void textNumbersAndBooleansRouteAndNothingElseDoes() {
        Map<TableName, IngestResult> results = route("at.kind", InputFormat.JSON, """
                [{"id":1,"at":{"kind":"\\u0041"}}, {"id":2,"AT":{"Kind":"a"}}, {"id":3,"at":{"kind":7}},
                 {"id":4,"at":{"kind":true}}, {"id":5,"at":{"kind":-1.5}}, {"id":6,"at":{"kind":null}}, {"id":7,"kind":"a"},
                 {"id":8,"at":{"other":{"kind":"a"}}}, [9]]""");

        assertThat(contents())
                .isEqualTo(Map.of(
                        "",
                        List.of(6L, 7L, 8L),
                        "_a",
                        List.of(1L, 2L),
                        "_7",
                        List.of(3L),
                        "_true",
                        List.of(4L),
                        "_1_5",
                        List.of(5L)));
        assertThat(results.get(NAME).errors()).singleElement().matches(error -> error.record() == 9);
    }

    @Test
    void badRecordIsADeadLetterOfItsOwnTableWithItsPlaceInTheBody() {
        two.declare(TABLE + "_b", "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");

        route(
                "k",
                InputFormat.NDJSON,
                "{\"k\":\"a\",\"id\":1}\n{\"k\":\"b\",\"id\":2}\n{\"k\":\"a\",\n{\"k\":\"b\",\"id\":\"x\"}");

        assertThat(contents()).isEqualTo(Map.of("", List.of(), "_a", List.of(1L), "_b", List.of(2L)));
        assertThat(two.deadLetters(TABLE)).extracting(DeadLetter::origin).containsExactly("http from test, record 3");
        assertThat(two.deadLetters(TABLE + "_b"))
                .extracting(letter ->
                        letter.origin() + " " + new String(letter.raw().bytes(), UTF_8))
                .containsExactly("http from test, record 4 {\"k\":\"b\",\"id\":\"x\"}");
    }

    @Test
    void csvIsRoutedByItsHeader() {
        route("k", InputFormat.CSV, "id;k;price\n1;a;1,5\n2;\"b\nb\";2,5\n3;a;3,5\n4;;4,5\n");

        assertThat(contents()).isEqualTo(Map.of("", List.of(4L), "_a", List.of(1L, 3L), "_b_b", List.of(2L)));
        assertThat(two.column(TABLE + "_a", "price")).containsExactly(1.5, 3.5);
    }

    @Test
    void avroKeepsItsTypes() throws IOException {
        org.apache.avro.Schema schema = SchemaBuilder.record("R")
                .fields()
                .requiredLong("id")
                .requiredString("k")
                .requiredFloat("f")
                .endRecord();
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        try (DataFileWriter<GenericData.Record> writer = new DataFileWriter<>(new GenericDatumWriter<>(schema))) {
            writer.create(schema, file);
            for (long id = 0; id < 4; id++) {
                writer.append(new org.apache.avro.generic.GenericRecordBuilder(schema)
                        .set("id", id)
                        .set("k", "k" + id % 2)
                        .set("f", 1.5f)
                        .build());
            }
        }

        Replica.await(submit(one, "k", Payload.of(InputFormat.AVRO, file.toByteArray()), null));

        assertThat(contents()).isEqualTo(Map.of("_k0", List.of(0L, 2L), "_k1", List.of(1L, 3L)));
        assertThat(two.column(TABLE + "_k0", "f")).containsOnly(1.5f);
    }

    @Test
    void repeatWithTheKeyCompletesTheTablesThatLackTheirPart() {
        onNextSwap(TableName.parse(TABLE + "_b"), swap -> {
            throw new UncheckedIOException(new IOException("Injected"));
        });

        assertThatThrownBy(() -> Replica.await(submit(one, "k", kinds("a", "b", "a"), "key")))
                .isInstanceOfSatisfying(
                        PartlyStoredException.class,
                        e -> assertThat(e.stored()).containsExactly(TableName.parse(TABLE + "_a")));
        Map<TableName, IngestResult> again = Replica.await(submit(two, "k", kinds("a", "b", "a"), "key"));

        assertThat(again.values())
                .extracting(result -> result.accepted() + " " + result.duplicate())
                .containsExactly("2 true", "1 false");
        assertThat(contents()).isEqualTo(Map.of("_a", List.of(0L, 2L), "_b", List.of(1L)));
    }

    @Test
    void batchOfALogThatIsSubmittedAgainIsSentBackToTheTablesOffsets() {
        MessageArena messages = new MessageArena();
        messages.add(InputFormat.NDJSON, kinds("a", "b").view(), null, 0, 0, 0);
        List<OffsetRange> ranges =
                List.of(new OffsetRange(new SourceId("kafka", "id", "topic"), 0, OffsetRange.START, 1));
        SourceBatch batch = new SourceBatch(
                NAME,
                new TopicOrigin(new SourceId("kafka", "id", "topic"), false),
                clock.instant(),
                messages,
                Map.of(),
                ranges,
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);
        SourceId log = ranges.get(0).source();
        Router router = TestRouters.forOffsets(one, "k", NAME, log);
        onNextSwap(TableName.parse(TABLE + "_b"), swap -> {
            throw new BudgetFullException();
        });

        assertThatThrownBy(() -> Replica.await(TestRouters.submit(router, batch, one.budget.reserve())))
                .isInstanceOf(BudgetFullException.class);
        assertThatThrownBy(() -> Replica.await(TestRouters.submit(router, batch, one.budget.reserve())))
                .isInstanceOf(BatchRejectedException.class);
        Replica.await(TestRouters.submit(TestRouters.forOffsets(one, "k", NAME, log), batch, one.budget.reserve()));

        assertThat(contents()).isEqualTo(Map.of("", List.of(), "_a", List.of(0L), "_b", List.of(1L)));
    }

    @Test
    void malformedBodyStoresNothing() {
        assertThatThrownBy(() -> route("k", InputFormat.JSON, "[{\"k\":\"a\"}, {\"k\":\"b\"}, {\"k\""))
                .isInstanceOf(BatchRejectedException.class)
                .hasMessageContaining("Invalid JSON");
        assertThatThrownBy(() -> Replica.await(submit(
                        one, "k", new Payload(InputFormat.CSV, new byte[] {'a'}, Payload.HEADER_ABSENT, null), null)))
                .hasMessageContaining("route-by on CSV with header=absent");

        assertThat(two.tables.list()).isEmpty();
    }

    @Test
    void noTableIsWrittenUnlessAllNewOnesFitTheLimit() {
        DataSize size = DataSize.ofMegabytes(32);
        two.declare(TABLE + "_declared", "{}");
        try (Replica limited =
                new Replica(store.store(), clock, Replica.UNPACED, new Limits(size, size, 64, 2000, 3, size))) {
            limited.append(TABLE + "_a", id(9));

            assertThatThrownBy(() -> Replica.await(submit(limited, "k", kinds("a", "b", "c", "d"), null)))
                    .isInstanceOf(BatchRejectedException.class)
                    .hasMessageContaining("firn.limits.tables");
            assertThat(contents()).isEqualTo(Map.of("_a", List.of(9L), "_declared", List.of()));
            assertThat(Replica.await(submit(limited, "k", kinds("a", "b", "c", "declared"), null)))
                    .hasSize(4);
        }
    }

    @Test
    void requestForWhichTheBudgetHasNoRoomIsRefusedWhole() {
        try (Reservation others = one.budget.reserve()) {
            others.grow(one.budget.capacityBytes() - 1_000_000);
            String text = "x".repeat(100_000);
            String body = Stream.of("a", "b", "c")
                    .map(kind -> "{\"k\":\"" + kind + "\",\"t\":\"" + text + "\"}")
                    .collect(Collectors.joining());

            assertThatThrownBy(() -> route("k", InputFormat.JSON, body)).isInstanceOf(BudgetFullException.class);
        }
        assertThat(two.tables.list()).isEmpty();
    }

    private static Payload kinds(String... kinds) {
        String lines = IntStream.range(0, kinds.length)
                .mapToObj(id -> "{\"id\":%d,\"k\":\"%s\"}\n".formatted(id, kinds[id]))
                .collect(Collectors.joining());
        return Payload.of(InputFormat.NDJSON, lines.getBytes(UTF_8));
    }

    private Map<TableName, IngestResult> route(String field, InputFormat format, String body) {
        return Replica.await(submit(one, field, Payload.of(format, body.getBytes(UTF_8)), null));
    }

    private CompletableFuture<SortedMap<TableName, IngestResult>> submit(
            Replica replica, String field, Payload body, String key) {
        Reservation memory = replica.budget.reserve();
        memory.grow(body.length());
        SourceBatch batch = new RequestOrigin("test")
                .batch(NAME, clock.instant(), body, ChangeMode.DEFAULT, key, ErrorPolicy.REJECT_MALFORMED);
        return TestRouters.request(replica, field, batch, memory);
    }

    /** The ids in each table, by the end of its name. */
    private Map<String, List<Object>> contents() {
        return two.tables.list().stream()
                .filter(table -> !table.isDeadLetters())
                .collect(Collectors.toMap(
                        table -> table.toString().substring(TABLE.length()),
                        table -> two.column(table.toString(), "id")));
    }
}
