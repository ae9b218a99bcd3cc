package dev.firn.table.conversion;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.firn.testing.ReleasedTable;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Finishes a conversion of text to long for which 0.2.0 had rewritten the table's file. Never regenerate the sample. */
class ReleasedConversionTest extends TwoReplicas {
    @Test
    void conversionThatTheReleaseBeganIsFinishedWithLaterRows() throws IOException {
        ReleasedTable.adopt(store, TABLE, "conversion", null);
        assertThat(two.column(TABLE, "code")).containsExactly("7", "x");
        one.append(TABLE, "{\"id\": 3, \"code\": \"8\"}");

        assertThat(one.conversions.finishIfSmall(NAME)).isTrue();

        assertThat(two.rows(TABLE))
                .extracting(row -> row.getField("id"), row -> row.getField("code"), row -> row.getField("_rescued"))
                .containsExactlyInAnyOrder(
                        tuple(1L, 7L, null), tuple(2L, null, "{\"/code\":\"x\"}"), tuple(3L, 8L, null));
    }
}
