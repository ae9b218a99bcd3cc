package dev.firn.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

/** What version 1 has stored still reads the same. */
class StoredMirrorStateTest {
    private static final String STATE = """
            [{"version":1,"route":"5d41402abc4b2a76","epoch":"e1","generation":"g1","oid":16390,"source":"public.users",
              "lsn":26000000,"change":3,"hasGap":false,"commit":7}]""";
    private static final String LAYOUT = """
            [{"oid":16390,"schema":"public","name":"users","columns":[
                {"number":1,"name":"id","typeOid":23,"type":{"kind":"INT"},"labels":[]},
                {"number":3,"name":"pay","typeOid":1231,"type":{"kind":"DECIMAL","precision":6,"scale":2,"delimiter":","},"labels":[]}],
              "lastColumn":3,"droppedColumns":1,"key":[1],"keyOid":16396,"publishedBy":"16400.731","files":{"16390":16397},
              "columnVersions":"c4ca4238a0b923820dcc509a6f75849b","hidesRewrites":false}]""";
    private static final String LEDGER = """
            {"version":1,"epoch":"e1","log":"7000.1.16399","confirmedLsn":27000000,"tables":{"270e4b204b8f2f5b":[26000000,3,"running"]}}""";

    @Test
    void mirrorKeepsItsPositionAndLayout() {
        TableMetadata table = tableWith(STATE);

        assertThat(MirrorState.of(table).orElseThrow().position()).isEqualTo(new LogPosition(26_000_000, 3));
        TableLayout layout = MirrorState.layoutOf(table).orElseThrow();
        assertThat(layout.files()).containsEntry(16390L, 16397L);
        assertThat(layout.cells())
                .extracting(cell -> cell.type().toIceberg().toString())
                .containsExactly("int", "list<decimal(6, 2)>");
    }

    @Test
    void laterVersionIsRefused() {
        assertThatThrownBy(() -> MirrorState.of(tableWith("[{\"version\":2,\"other\":1}]")))
                .hasMessageContaining("upgrade this Firn");
    }

    @Test
    void ledgerKeepsEachTablesFloor() {
        TableName users = TableName.parse("shop.users");

        SlotLedger ledger = JsonMapper.shared().readValue(LEDGER, SlotLedger.class);

        assertThat(ledger.floorOf(users)).isEqualTo(new LogPosition(26_000_000, 3));
        assertThat(ledger.floorOf(TableName.parse("shop.other"))).isEqualTo(LogPosition.at(27_000_000));
    }

    private static TableMetadata tableWith(String state) {
        return TableMetadata.newTableMetadata(
                new Schema(),
                PartitionSpec.unpartitioned(),
                "unused",
                Map.of("firn.state.postgres", state, "firn.state.postgres-layout", LAYOUT));
    }
}
