package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TransformTest extends TransformedTables {
    private static final String TWICE = ".map(a, a + a).map(a, a + a).map(a, a + a).map(a, a + a)";

    @Test
    void batchIsUnwrappedFilteredComputedRenamedAndHashedInThatOrder() {
        transform(
                "unwrap",
                "batch",
                "filter",
                "record.path != '/healthz'",
                "rename.userId",
                "user_id",
                "hash",
                "email,user_id",
                "set.at",
                "now",
                "set.app",
                "envelope.app",
                "set.agent",
                "headers['x-agent']",
                "set.domain",
                "record.email.split('@')[1]");

        IngestResult result = send(
                "{'app':'shop','batch':[{'path':'/a','userId':7,'email':'a@example.com'},{'path':'/healthz'}]}",
                "{'app':'none','batch':[]}",
                "{'path':'/alone'}");

        assertThat(List.of(result.accepted(), result.filtered(), result.rejected()))
                .containsExactly(2, 1, 0);
        assertThat(rows())
                .containsExactly(
                        "{agent=ios, app=shop, at=2026-03-04T05:06:07Z, domain=example.com, email=%s, path=/a, user_id=%s}"
                                .formatted(hash("a@example.com"), hash("7")),
                        "{agent=ios, at=2026-03-04T05:06:07Z, path=/alone}");
        assertThat(one.registry
                        .get("firn.records")
                        .tag("outcome", "filtered")
                        .counter()
                        .count())
                .isEqualTo(1);
    }

    @Test
    void expressionSeesNoCredential() {
        transform("set.all", "headers");

        send("{'id':1}");

        assertThat(rows()).singleElement().asString().contains("ios").doesNotContain("sesame");
    }

    @Test
    void filterKeepsARecordThatLacksItsField() {
        transform("filter", "record.n > 1");

        assertThat(send("{'id':1,'n':1}", "{'id':2,'n':2.5}", "{'id':3}", "{'id':4,'n':null}")
                        .filtered())
                .isEqualTo(1);

        assertThat(ids()).containsExactly(2L, 3L, 4L);
    }

    @Test
    void csvCellsAreTextUnlessTheyStandBesideANumber() {
        transform("filter", "record.n > 1 && record.zip != '007'", "set.label", "record.zip + '!'");

        send(batch(InputFormat.CSV, ChangeMode.DEFAULT, "id,n,zip\n1,1,001\n2,10,002\n3,10,007\n"));

        assertThat(two.column(TABLE, "label")).containsExactly("002!");
    }

    @Test
    void copiedNumberKeepsAllItsDigits() {
        declare(
                TABLE,
                "'columns':[{'name':'copy','type':'decimal(30,2)'}],",
                "set.copy",
                "record.n",
                "firn.schema.ignore-fields",
                "n");

        send("{'n':1234567890123456789012.34}");

        assertThat(rows()).containsExactly("{copy=1234567890123456789012.34}");
    }

    @Test
    void failedExpressionMakesALetterWhoseReplayKeepsWhatWasComputed() {
        transform(
                "unwrap",
                "items",
                "set.at",
                "now",
                "set.app",
                "envelope.app",
                "set.agent",
                "headers['x-agent']",
                "set.half",
                "10 / record.n");

        IngestResult result = send("{'app':'shop','items':[{'n':5},{'n':0}]}");

        assertThat(result.errors()).singleElement().satisfies(error -> {
            assertThat(error.record()).isEqualTo(2);
            assertThat(error.reason()).contains("firn.transform.set.half");
        });
        transform("set.half", "record.n == 0 ? -1 : 10 / record.n");
        assertThat(one.replay.run(NAME).accepted()).isEqualTo(1);
        assertThat(rows())
                .containsExactly(
                        "{agent=ios, app=shop, at=2026-03-04T05:06:07Z, half=-1, n=0}",
                        "{agent=ios, app=shop, at=2026-03-04T05:06:07Z, half=2, n=5}");
    }

    @Test
    void replayAppliesNoStepTwice() {
        declare(
                TABLE,
                "'columns':[{'name':'id','type':'long'}],",
                "set.n",
                "record.n + 1",
                "rename.a",
                "b",
                "rename.b",
                "a");
        send("{'id':'x','n':1,'a':'A','b':'B'}");
        assertThat(one.replay.run(NAME).rejected()).isEqualTo(1);

        transform("firn.schema.on-mismatch", "adapt");
        one.replay.run(NAME);

        assertThat(rows()).containsExactly("{_rescued={\"/id\":\"x\"}, a=B, b=A, n=2}");
    }

    @Test
    void letterIsReplayedAfterItsTableHasLostTheTransform() {
        transform("set.half", "10 / record.n");
        send("{'n':0}");
        transform("set.half", null);

        one.replay.run(NAME);

        assertThat(rows()).containsExactly("{n=0}");
    }

    @Test
    void patchLeavesAColumnWhoseInputsItLacks() {
        declare(TABLE, "'columns':[{'name':'id','type':'long'}],'key':['id'],", "set.sum", "record.a + record.b");
        send("{'id':1,'a':1,'b':2}", "{'id':2,'a':1,'b':2}");

        IngestResult result = send(ChangeMode.Operation.PATCH, "{'id':1,'note':'x'}", "{'id':2,'a':5}");

        assertThat(result.errors())
                .singleElement()
                .matches(error -> error.reason().contains("only some of the fields"));
        assertThat(rows()).containsExactly("{a=1, b=2, id=1, note=x, sum=3}", "{a=1, b=2, id=2, sum=3}");
    }

    @Test
    void patchOfAStructLeavesAColumnThatComesFromAnotherOfItsFields() {
        declare(
                TABLE,
                "'columns':[{'name':'id','type':'long'}],'key':['id'],",
                "set.city",
                "record.at.city",
                "set.app",
                "envelope.app",
                "unwrap",
                "b");
        send("{'app':'shop','b':[{'id':1,'at':{'city':'Oslo','zip':'a'}}]}");

        send(ChangeMode.Operation.PATCH, "{'id':1,'at':{'zip':'b'}}");

        assertThat(rows()).containsExactly("{app=shop, at={city=Oslo, zip=b}, city=Oslo, id=1}");
    }

    @Test
    void itemThatIsNoObjectIsOneBadRecord() {
        transform("unwrap", "b");

        assertThat(send("{'b':[null,{'id':1},7]}").rejected()).isEqualTo(2);

        assertThat(one.replay.run(NAME).rejected()).isEqualTo(2);
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void nullExcusesOnlyTheFunctionThatGetsIt() {
        transform(
                "filter",
                "record.gone == null && record.n > 5",
                "set.sum",
                "record.x == null ? record.a + record.b : record.x + record.y");

        IngestResult result = send(
                "{'id':1,'gone':null,'n':'9'}",
                "{'id':2,'x':null,'a':'s','b':1}",
                "{'id':3,'x':1,'y':null}",
                "{'id':4,'gone':null,'n':null}");

        assertThat(result.errors()).map(IngestResult.RecordError::record).containsExactly(1, 2);
        assertThat(ids()).containsExactly(3L, 4L);
    }

    @Test
    void filteredEventDeletesItsRowByItsVersion() {
        declare(
                TABLE,
                "'columns':[{'name':'id','type':'long'},{'name':'v','type':'long'}],'key':['id'],",
                "filter",
                "record.st != 'x'",
                "firn.upsert.version-column",
                "v");

        for (String event : List.of(
                "{'op':'u','after':{'id':1,'v':5,'st':'a'}}", "{'op':'u','after':{'id':1,'v':3,'st':'x'}}",
                "{'op':'u','after':{'id':2,'v':5,'st':'x'}}", "{'op':'u','after':{'id':2,'v':3,'st':'a'}}",
                "{'id':3,'v':1,'st':'a','__op':'c'}", "{'id':3,'v':2,'st':'x','__op':'u'}")) {
            send(batch(InputFormat.NDJSON, ChangeMode.parse(null, "debezium"), event));
        }

        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void ignoredFieldOfTheBaseCanRouteRecords() {
        transform("set.z", "1", "firn.schema.ignore-fields", "kind");

        Replica.await(TestRouters.request(
                one, "kind", batch(InputFormat.JSON, ChangeMode.DEFAULT, "{'kind':'a'}"), one.budget.reserve()));

        assertThat(rows(TABLE + "_a")).containsExactly("{kind=a, z=1}");
    }

    @Test
    void deleteIsNotFiltered() {
        declare(TABLE, "'columns':[{'name':'id','type':'long'}],'key':['id'],", "filter", "has(record.kind)");
        send("{'id':1,'kind':'a'}");

        send(ChangeMode.Operation.DELETE, "{'id':1}");

        assertThat(rows()).isEmpty();
    }

    @Test
    void mirrorTakesItsKeyUnderItsNewNameAndLosesARowThatLeavesItsFilter() {
        transform("rename.ID", "order_id", "hash", "order_id", "filter", "record.state != 'void'", "set.at", "now");
        String event = "{'op':'%s','before':null,'after':{'ID':%d,'state':'%s'}}";

        send(new ChangeMessages(ChangeMode.parse(null, "debezium"))
                .add("{'ID':1}", event.formatted("c", 1, "open"))
                .add("{'ID':2}", event.formatted("c", 2, "open"))
                .add("{'ID':3}", event.formatted("c", 3, "open"))
                .add("{'ID':4}", event.formatted("c", 4, "void"))
                .add("{'ID':1}", event.formatted("u", 1, "void"))
                .add("{'ID':2}", null)
                .batch());

        assertThat(two.table(TABLE).schema().identifierFieldNames()).containsExactly("order_id");
        assertThat(rows()).containsExactly("{at=1970-01-01T00:00Z, order_id=%s, state=open}".formatted(hash("3")));
    }

    @Test
    void replayedEventThatChangesItsKeyDeletesTheFormerRow() {
        declare(
                TABLE,
                "'columns':[{'name':'mail','type':'string'},{'name':'n','type':'long'}],'key':['mail'],",
                "hash",
                "mail");
        ChangeMode events = ChangeMode.parse(null, "debezium");
        send(batch(InputFormat.NDJSON, events, "{'op':'c','after':{'mail':'old@x','n':1}}"));

        send(batch(
                InputFormat.NDJSON,
                events,
                "{'op':'u','before':{'mail':'old@x','n':1},'after':{'mail':'new@x','n':'two'}}"));
        assertThat(new String(one.deadLetters(TABLE).get(0).raw().bytes(), UTF_8))
                .doesNotContain("@x");
        transform("firn.schema.on-mismatch", "adapt");
        one.replay.run(NAME);

        assertThat(rows()).containsExactly("{_rescued={\"/n\":\"two\"}, mail=%s}".formatted(hash("new@x")));
    }

    @Test
    void baseTransformsOnceAndBeforeItsRecordsAreRouted() {
        String[] steps = {
            "unwrap",
            "batch",
            "filter",
            "record.n != 0",
            "set.kind",
            "headers['x-agent'] + '_' + record.type",
            "set.n",
            "10 / (record.n - 1)",
            "hash",
            "mail"
        };
        transform(steps);
        declare(TABLE + "_ios_b", "", steps);
        SourceBatch batch = batch(InputFormat.NDJSON, ChangeMode.DEFAULT, """
                {'batch':[{'type':'a','n':2,'mail':'m@x'},{'type':'b','n':3,'mail':'m@x'},{'type':'a','n':0},{'type':'a','n':1,'mail':'m@x'}]}
                {'broken':'m@x'""");

        IngestResult result =
                IngestResult.sum(Replica.await(TestRouters.request(one, "kind", batch, one.budget.reserve()))
                        .values());

        assertThat(List.of(result.accepted(), result.filtered(), result.rejected()))
                .containsExactly(2, 1, 2);
        assertThat(rows(TABLE + "_ios_a"))
                .containsExactly("{kind=ios_a, mail=%s, n=10, type=a}".formatted(hash("m@x")));
        assertThat(rows(TABLE + "_ios_b")).containsExactly("{kind=ios_b, mail=%s, n=5, type=b}".formatted(hash("m@x")));
        assertThat(one.deadLetters(TABLE))
                .hasSize(2)
                .noneMatch(letter -> new String(letter.raw().bytes(), UTF_8).contains("m@x"));
    }

    @Test
    void routedTombstoneGetsTheHashOfItsBase() {
        transform("hash", "mail");
        declare(TABLE + "_a", "'columns':[{'name':'mail','type':'string'}],'key':['mail'],");
        SourceBatch batch = new ChangeMessages(ChangeMode.DEFAULT)
                .add(null, "{'mail':'a@x','kind':'a'}")
                .add(null, "{'mail':'b@x','kind':'a'}")
                .add("{'mail':'a@x'}", null)
                .batch();

        Replica.await(TestRouters.request(one, "kind", batch, one.budget.reserve()));

        assertThat(two.column(TABLE + "_a", "mail")).containsExactly(hash("b@x"));
    }

    @Test
    void routingByTheTimeOfArrivalIsRefused() {
        transform("set.day", "string(now.getDayOfYear())");

        assertThatThrownBy(() -> Replica.await(TestRouters.request(
                        one, "day", batch(InputFormat.JSON, ChangeMode.DEFAULT, "{}"), one.budget.reserve())))
                .hasMessageContaining("computed from now");
    }

    @Test
    void batchWhoseHeadersWereDroppedIsSentBackOnceItsTableReadsThem() {
        transform("set.agent", "headers['x-agent']");
        SourceBatch batch =
                new ChangeMessages(ChangeMode.DEFAULT).add(null, "{'id':1}").batch();
        batch.messages().dropHeaders();

        assertThatThrownBy(() -> send(batch))
                .isInstanceOfSatisfying(
                        BatchRejectedException.class,
                        e -> assertThat(e.why()).isEqualTo(BatchRejectedException.Cause.MESSAGES_NEEDED));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "record.l.map(a, record.l.map(b, record.l.map(c, a + b + c))).size()",
                "record.s.replace('x', record.s).replace('x', record.s).size()",
                "record.s.split('').map(a, record.s + record.s).size()",
                "record.l.size() == 1 ? 0 : [record.l]" + TWICE + TWICE + TWICE + TWICE + "[0].size()"
            })
    void costlyExpressionMakesABadRecord(String expression) {
        transform("set.n", expression);

        IngestResult result = send(
                "{'s':'%s','l':%s}"
                        .formatted(
                                "x".repeat(20_000),
                                IntStream.range(0, 1000).boxed().toList()),
                "{'s':'x','l':[1]}");

        assertThat(result.accepted()).isEqualTo(1);
        assertThat(result.errors())
                .singleElement()
                .matches(error -> error.reason().contains("firn.transform.set.n"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "filter   | record.a >     | filter",
                "filter   | 'text'         | filter",
                "set.a    | secrets.key    | set.a",
                "set.a    | 1 + 'a'        | set.a",
                "unwrap   | a..b           | unwrap",
                "fliter   | true           | fliter",
                "hash     | id             | Cannot hash id"
            })
    void transformThatCannotWorkIsRefusedWhenItIsDeclared(String step, String value, String named) {
        assertThatThrownBy(() -> declare(TABLE, "'columns':[{'name':'id','type':'long'}],", step, value))
                .isInstanceOf(InvalidDeclarationException.class)
                .hasMessageContaining(named);
        assertThat(one.tables.refresh(NAME)).isEmpty();
    }

    @Test
    void hashNeedsAKey() {
        assertThatThrownBy(() -> new TransformCompiler(TransformSettings.NONE).check(properties("hash", "a")))
                .hasMessageContaining("firn.transform.hash-key");
    }

    @Test
    void keyOfStoredRowsCannotBecomeHashed() {
        declare(TABLE, "'columns':[{'name':'mail','type':'string'}],'key':['mail'],");
        send("{'mail':'a@x'}");

        assertThatThrownBy(() -> transform("hash", "mail")).hasMessageContaining("would no longer find the rows");
    }

    @Test
    void renameCannotEndAHash() {
        declare(TABLE, "'columns':[{'name':'mail','type':'string'}],", "hash", "mail");
        String rename = "'columns':[{'name':'contact','renamedFrom':'mail'}],";

        assertThatThrownBy(() -> declare(TABLE, rename)).hasMessageContaining("only one of the two is hashed");

        declare(TABLE, rename, "hash", "contact");
    }

    @Test
    void newTableOfEnvelopesGetsAWarning() {
        assertThat(send("{'app':'a','batch':[{'n':1}]}").warnings())
                .anyMatch(warning -> warning.contains("firn.transform.unwrap"));
        assertThat(send("{'app':'a','batch':[{'n':1}]}").warnings()).isEmpty();
        assertThat(one.append("shop.some", "{\"batch\":[{\"n\":1}]}", "{\"n\":1}")
                        .warnings())
                .isEmpty();
    }

    /** A space before a colon keeps a record from the JSON fast path. */
    @Test
    void fastPathGivesWhatTheTapeGives() {
        Map<String, String> steps = properties(
                "filter",
                "record.n != 3",
                "rename.a",
                "b",
                "rename.c",
                "a",
                "hash",
                "h,o.h",
                "set.s",
                "record.n",
                "firn.schema.ignore-fields",
                "i,o.i",
                "firn.schema.on-mismatch",
                "adapt");
        List<String> names = List.of("a", "b", "c", "h", "H", "i", "n", "o", "s", "t");
        List<String> values = List.of("1", "3", "null", "'x'", "'\\u00e9'", "2.5", "[1]", "{'h':1,'i':2,'k':3}", "{}");
        Random random = new Random(1);
        for (int round = 0; round < 3000; round++) {
            String record = random.ints(1 + random.nextInt(5), 0, names.size())
                    .mapToObj(name -> "'" + names.get(name) + "':" + values.get(random.nextInt(values.size())))
                    .collect(Collectors.joining(",", "{", "}"))
                    .replace('\'', '"');
            assertThat(outcome(steps, record)).as(record).isEqualTo(outcome(steps, record.replaceFirst(":", " :")));
        }
    }

    private static List<Object> outcome(Map<String, String> steps, String record) {
        DecodingTable table =
                DecodingTable.of(steps, List.of(), "a string", "b long", "h string", "n long", "s long", "t string");
        int filtered = table.lines(record).filtered();
        return List.of(filtered, table.rows(), table.reasons(), table.types());
    }
}
