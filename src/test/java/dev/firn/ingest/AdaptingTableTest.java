package dev.firn.ingest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.model.schema.MismatchMode;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.TableName;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.util.List;
import org.apache.iceberg.Schema;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

/** Drift through the whole write path. */
class AdaptingTableTest extends TwoReplicas {
    private static final String ADAPT = "{\"properties\": {\"firn.schema.on-mismatch\": \"adapt\"}}";

    @Test
    void replyTellsWhatTheBatchAddedRescuedAndWarnsOf() {
        IngestResult first = one.append(TABLE, "{\"id\":1,\"user\":{\"id\":7},\"price\":\"$5\"}");
        one.declare(TABLE, ADAPT);
        IngestResult second = one.append(TABLE, "{\"id\":2,\"user\":{\"id\":\"anon\",\"name\":\"n\"}}", id(3));
        IngestResult third = one.append(TABLE, id(4));

        assertThat(first.addedColumns()).containsExactly("id", "user", "price");
        assertThat(first.warnings()).singleElement().asString().contains("New column price is text");
        assertThat(second.addedColumns()).containsExactly("user.name", "_rescued");
        assertThat(second.rescued()).isEqualTo(1);
        assertThat(second.warnings()).singleElement().asString().contains("user.id", "\"anon\"", "convert");
        assertThat(third).isEqualTo(new IngestResult(1, 0, false, third.snapshotId(), List.of()));
        assertThat(two.column(TABLE, "_rescued"))
                .containsExactlyInAnyOrder(null, "{\"/user/id\":\"anon\"}", null, null);
        assertThat(one.registry
                        .get("firn.rescued.records")
                        .tag("table", TABLE)
                        .counter()
                        .count())
                .isEqualTo(1);
    }

    @Test
    void columnIsAddedByOnlyOneOfTwoBatchesThatBringIt() {
        one.append(TABLE, id(0));
        beforeNextSwap(
                () -> assertThat(two.append(TABLE, "{\"n\":1}").addedColumns()).containsExactly("n"));

        assertThat(one.append(TABLE, "{\"n\":2}").addedColumns()).isEmpty();
    }

    @Test
    void promotionKeepsOldRowsAndStrictRequestsGetNone() {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}]}");
        one.declare(TABLE, ADAPT);
        one.append(TABLE, id(1));

        assertThatThrownBy(() -> Replica.await(
                        one.submit(TABLE, Replica.Mode.STRICT_REQUEST, null, List.of(), id(3_000_000_000L))))
                .isInstanceOf(BatchRejectedException.class)
                .hasMessageContaining("Without on-error=reject");
        assertThat(one.append(TABLE, id(3_000_000_000L)).addedColumns()).isEmpty();
        assertThat(ids()).containsExactly(1L, 3_000_000_000L);
    }

    @Test
    void inferredColumnsAreRecordedAndAReplicaNoticesWhenOneNoLongerIs() {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");
        one.append(TABLE, "{\"zip\":94110,\"o\":{\"a\":1}}");

        assertThat(two.table(TABLE).properties()).containsEntry("firn.state.inferred-columns", "2-4");
        assertThat(one.append(TABLE, "{\"id\":\"007\"}", "{\"zip\":\"02134\"}").errors())
                .extracting("field")
                .containsExactly("zip");

        two.tables.get(NAME).commit(attempt -> {
            InferredColumns.of(attempt.base().properties()).without(List.of(2)).commitTo(attempt.table());
            return true;
        });
        assertThat(one.append(TABLE, "{\"zip\":\"02134\"}").accepted()).isEqualTo(1);
    }

    @Test
    void serviceSettingGoesToNewTablesThatDoNotSayOtherwise() {
        IngestSettings adapting =
                new IngestSettings(true, new IngestSettings.SchemaDefaults(MismatchMode.ADAPT), List.of());
        TableDdl manager = new TableDdl(
                one.tables,
                one.maintenance(Replica.MAINTENANCE),
                one.upserts,
                one.journal,
                Replica.LIMITS,
                Replica.TRANSFORMS,
                adapting);
        manager.autoCreate(NAME, new Schema());
        manager.declare(TableName.parse("shop.declared"), TableDefinition.of(List.of()));
        manager.declare(
                TableName.parse("shop.strict"),
                JsonMapper.shared().readValue(ADAPT.replace("adapt", "dead-letter"), TableDefinition.class));

        assertThat(List.of(TABLE, "shop.declared", "shop.strict"))
                .extracting(name -> two.table(name).properties().get(FirnTableProperties.ON_MISMATCH))
                .containsExactly("adapt", "adapt", "dead-letter");
    }
}
