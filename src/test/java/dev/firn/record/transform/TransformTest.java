package dev.firn.record.transform;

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
    void spacesAroundANameDoNotHideItsField() {
        transform("filter", "record.path != '/healthz'", "set.n", "7");

        send(batch(InputFormat.CSV, ChangeMode.DEFAULT, "id, path , n\n1,/healthz,1\n2,/a,2\n"));

        assertThat(rows()).containsExactly("{id=2, n=7, path=/a}");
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

    /** A conjunction is left to CEL. */
    @ParameterizedTest
    @ValueSource(strings = {"record.a == 'é'", "record.a != 'é'", "record.o['k'] != ''"})
    void comparisonOfTextGivesWhatCelGives(String comparison) {
        for (String value : List.of("'é'", "'\\u00e9'", "'e'", "''", "1", "null", "['é']", "{'k':''}", "{'K':'é'}")) {
            for (String name : List.of("a", "A", "o")) {
                String record = "{'%s':%s}".formatted(name, value).replace('\'', '"');
                assertThat(outcome(properties("set.is", comparison), record))
                        .as(record)
                        .isEqualTo(outcome(properties("set.is", comparison + " && true"), record));
            }
        }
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
