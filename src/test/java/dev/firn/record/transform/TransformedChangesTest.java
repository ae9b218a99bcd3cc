package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.testing.ChangeMessages;
import java.util.List;
import org.junit.jupiter.api.Test;

class TransformedChangesTest extends TransformedTables {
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
    void keyOfStoredRowsCannotBecomeHashed() {
        declare(TABLE, "'columns':[{'name':'mail','type':'string'}],'key':['mail'],");
        send("{'mail':'a@x'}");

        assertThatThrownBy(() -> transform("hash", "mail")).hasMessageContaining("would no longer find the rows");
    }
}
