package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.decode.RecordRedactor;
import dev.firn.record.decode.RowRecords;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.junit.jupiter.api.Test;

class MaskTest extends TransformedTables {
    private static final String SECRET = "s3cr3t";
    private static final String KEYED =
            "'columns':[{'name':'mail','type':'string'},{'name':'n','type':'long'}],'key':['mail'],";

    @Test
    void maskedValueIsInNoFileAndNoReply() throws IOException {
        declare(
                TABLE,
                "'columns':[{'name':'n','type':'long'},{'name':'flat','type':'long'}],",
                "unwrap",
                "batch",
                "hash",
                "*mail,pin",
                "rename.e",
                "e_mail",
                "firn.schema.ignore-fields",
                "*ssn",
                "set.pin",
                "envelope.pin",
                "set.bad",
                "int(record.ssn)",
                "set.copy_mail",
                "record.e");
        List<IngestResult> results = new ArrayList<>();
        String lines = """
                {'n':1,'mail':'@','e':'@','user':{'mail':['@'],'ssn':'@'}}
                {'n':'x','mail':'@','e':'@'}
                {'flat':{'mail':'@','ssn':'@'}}
                {'ssn':'@'}
                {'pin':'@','batch':[{'n':'x','mail':'@'},['@'],{'ssn':'@'}]}
                {'batch':[{'mail':'@'},{'n':'\\ud800'}]}
                ['@']
                {'mail':'@'""".replace("@", SECRET);

        results.add(send(lines));
        results.add(
                send(batch(InputFormat.CSV, ChangeMode.DEFAULT, "n,mail,ssn\nx,@,@\n1,@,@,@\n".replace("@", SECRET))));
        one.replay.run(NAME);
        transform("firn.schema.on-mismatch", "adapt");
        results.add(send(lines));

        assertThat(results).allMatch(result -> result.rejected() > 1);
        assertThat(results.toString() + rows() + lettersAsText())
                .contains(hash(SECRET))
                .doesNotContain(SECRET);
        assertThat(filesHolding(hash(SECRET).substring(0, 12))).isNotEmpty();
        assertThat(filesHolding(SECRET)).isEmpty();
    }

    @Test
    void replayHashesOnceAndADeleteFindsItsRow() {
        declare(TABLE, KEYED, "hash", "mail");
        send("{'mail':'a@x','n':'one'}", "{'mail':'b@x','n':2}", "{'mail':'c@x','n':3}", "{'mail':'d@x','n':4}");
        send(ChangeMode.Operation.DELETE, "{'mail':'b@x'}");
        send(new ChangeMessages(ChangeMode.DEFAULT)
                .add("c@x", null)
                .add("{'mail':'d@x'}", null)
                .batch());

        transform("firn.schema.on-mismatch", "adapt");
        one.replay.run(NAME);

        assertThat(rows()).containsExactly("{_rescued={\"/n\":\"one\"}, mail=%s}".formatted(hash("a@x")));
    }

    @Test
    void letterKeepsItsMessageKeyAsAHashThatIsNotHashedAgain() {
        declare(TABLE, KEYED, "hash", "mail");
        send(new ChangeMessages(ChangeMode.DEFAULT)
                .add(SECRET, "{'mail':'s3cr3t','n':'x'}")
                .add(SECRET, "{")
                .batch());
        one.replay.run(NAME);

        assertThat(one.deadLetters(TABLE))
                .hasSize(2)
                .allSatisfy(letter ->
                        assertThat(new String(letter.key().bytes(), UTF_8)).contains(hash(SECRET)));
        assertThat(lettersAsText()).doesNotContain(SECRET);
    }

    @Test
    void letterKeepsNoEnvelopeFieldThatAMaskedColumnReads() {
        transform(
                "unwrap",
                "batch",
                "set.who",
                "envelope.of.mail",
                "hash",
                "who",
                "set.n",
                "int(record.x) + envelope.of.k");

        send("{'of':{'k':1,'mail':'s3cr3t'},'batch':[{'x':'a'}]}");

        assertThat(lettersAsText()).contains(hash(SECRET)).doesNotContain(SECRET);
    }

    @Test
    void globMatchesItemsWithOrWithoutTheNameOfTheirArray() {
        transform("unwrap", "batch", "hash", "mail,batch.pin");

        send("{'batch':[{'pin':'s3cr3t'}]}", "{'batch':{'mail':'s3cr3t'}}");

        assertThat(rows()).hasSize(2).allMatch(row -> row.contains(hash(SECRET)));
    }

    @Test
    void letterThatWasMadeFromARowIsNotHashedWhenItIsShown() {
        transform("hash", "mail");
        send("{'mail':'a@x'}");
        TargetTable target = TargetTable.of(TABLE, one.tables.refresh(NAME).orElseThrow());
        DecodeResult rows =
                new DecodingTable(target.schema(), target.spec(), target.properties()).lines("{\"mail\":\"a@x\"}");
        Payload letter = RowRecords.of(rows.batch(), 0, Set.of(), MemoryBudget.unlimited());

        try (RecordRedactor redactor =
                new BatchDecoder(Replica.LIMITS, Replica.TRANSFORMS).redactor(target, MemoryBudget.unlimited())) {
            assertThat(redactor.record(letter, ChangeMode.Envelope.NONE)).isEqualTo(new RecordRedactor.Kept(letter));
        }
    }

    @Test
    void messageKeyIsNotStoredBesideItsHash() {
        declare(TABLE, KEYED, "hash", "mail");
        SourceBatch plain = new ChangeMessages(ChangeMode.DEFAULT)
                .add(SECRET, "{'mail':'s3cr3t'}")
                .batch();
        SourceBatch batch = new SourceBatch(
                NAME,
                new TopicOrigin(new SourceId("kafka", "id", "t"), true),
                ARRIVAL,
                plain.messages(),
                Map.of(),
                List.of(),
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);

        assertThatThrownBy(() -> send(batch)).hasMessageContaining("_kafka_key");

        transform("firn.schema.ignore-fields", "_kafka_key");
        assertThat(send(batch).accepted()).isEqualTo(1);
        assertThat(two.table(TABLE).schema().findField("_kafka_key")).isNull();
    }

    @Test
    void csvWhoseFirstRowMayBeDataIsRefused() {
        declare(TABLE, KEYED, "hash", "mail");

        assertThatThrownBy(() -> send(batch(InputFormat.CSV, ChangeMode.DEFAULT, "ann,s3cr3t\nbob,s3cr3t\n")))
                .hasMessageContaining("header=absent")
                .hasMessageNotContaining(SECRET);
    }

    @Test
    void sentValueThatLooksLikeAHashIsHashed() {
        transform("hash", "mail");

        send("{'mail':'%s'}".formatted(hash("a")), "{'mail':null,'n':1}");

        assertThat(rows()).containsExactly("{mail=%s}".formatted(hash(hash("a"))), "{n=1}");
    }

    @Test
    void letterFromBeforeTheMaskIsHashedByItsReplay() {
        declare(TABLE, "'columns':[{'name':'n','type':'long'}],");
        send("{'mail':'a@x','n':'one'}");
        transform("hash", "mail");

        one.replay.run(NAME);
        assertThat(lettersAsText()).doesNotContain("a@x");
        transform("firn.schema.on-mismatch", "adapt");
        one.replay.run(NAME);

        assertThat(rows()).containsExactly("{_rescued={\"/n\":\"one\"}, mail=%s}".formatted(hash("a@x")));
    }

    @Test
    void newExpressionOverAMaskedFieldRefusesToReadItsHash() {
        transform("hash", "mail", "set.half", "10 / record.n");
        send("{'mail':'a@x','n':0}");
        transform("set.half", "record.mail.size()");

        assertThat(one.replay.run(NAME).rejected()).isEqualTo(1);

        assertThat(one.deadLetters(TABLE).get(0).reason()).contains("masked or was not kept");
    }

    /** The bytes are those that the first release with transforms wrote. */
    @Test
    void storedMemoIsReplayed() {
        transform("set.at", "now", "rename.a", "b", "hash", "mail");
        String memo = """
                {"record":{"a":1,"mail":"3c0684fec853641c99f0c46751107186d3f99b13d95b1e438b75216de93fcc88"},\
                "computed":{"at":"2026-03-04T05:06:07Z"},"done":"ee54b82e3e2a"}
                6:text:1 10:instant:1772600767000000""";
        String context = "1\n{\"type\":\"struct\",\"schema-id\":0,\"fields\":[]}\n";
        MessageArena messages = new MessageArena(MessageChanges.withKeys(ChangeMode.DEFAULT));
        messages.add(new Payload(InputFormat.TRANSFORM_MEMO, memo.getBytes(UTF_8), context, null), null, 0);

        Replica.await(one.submit(TABLE, Replica.Mode.REQUEST, messages, Map.of(), List.of()));

        assertThat(rows()).containsExactly("{at=2026-03-04T05:06:07Z, b=1, mail=%s}".formatted(hash("a@x")));
    }

    private String lettersAsText() {
        return one.deadLetters(TABLE).stream()
                .map(letter -> letter.reason()
                        + letter.raw().context()
                        + new String(letter.raw().bytes(), UTF_8)
                        + (letter.key() == null ? "" : new String(letter.key().bytes(), UTF_8)))
                .collect(Collectors.joining("\n"));
    }

    /** Parquet's footers hold bounds as they are. Manifests are compressed, and so are read. */
    private List<Path> filesHolding(String text) throws IOException {
        List<Path> found = new ArrayList<>();
        try (Stream<Path> all = Files.walk(directory)) {
            for (Path file : all.filter(Files::isRegularFile).toList()) {
                if (contentOf(file).contains(text)) {
                    found.add(file);
                }
            }
        }
        return found;
    }

    private static String contentOf(Path file) throws IOException {
        StringBuilder content = new StringBuilder(Files.readString(file, StandardCharsets.ISO_8859_1));
        if (content.indexOf("Obj\1") == 0) {
            try (DataFileReader<Object> records = new DataFileReader<>(file.toFile(), new GenericDatumReader<>())) {
                records.forEach(content::append);
            }
        }
        return content.toString();
    }
}
