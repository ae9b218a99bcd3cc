package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.testing.TwoReplicas;
import org.junit.jupiter.api.Test;

class LoadedTablesTest extends TwoReplicas {
    @Test
    void tableThatWasReadLongestAgoIsUnloadedAndStillTakesRows() {
        one.append(TABLE, id(1));
        one.append("shop.returns", id(1));
        OpenTable older = one.tables.get(NAME);
        OpenTable newer = one.tables.get(TableName.parse("shop.returns"));
        LoadedSchemaLimit loaded = new LoadedSchemaLimit(1);

        loaded.add(older, older.refresh());
        loaded.add(newer, newer.refresh());

        assertThat(older.lastSeen()).isEmpty();
        assertThat(newer.lastSeen()).isPresent();
        one.append(TABLE, id(2));
        assertThat(ids()).containsExactly(1L, 2L);
    }
}
