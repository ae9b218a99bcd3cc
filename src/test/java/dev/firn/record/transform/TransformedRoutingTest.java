package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import java.util.List;
import org.junit.jupiter.api.Test;

class TransformedRoutingTest extends TransformedTables {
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
    void ignoredFieldOfTheBaseCanRouteRecords() {
        transform("set.z", "1", "firn.schema.ignore-fields", "kind");

        Replica.await(TestRouters.request(
                one, "kind", batch(InputFormat.JSON, ChangeMode.DEFAULT, "{'kind':'a'}"), one.budget.reserve()));

        assertThat(rows(TABLE + "_a")).containsExactly("{kind=a, z=1}");
    }
}
