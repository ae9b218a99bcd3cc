package dev.firn.source.routing;

import static dev.firn.table.dedup.OffsetRange.START;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.Outcome;
import dev.firn.model.table.TableName;
import dev.firn.table.dedup.Refill;
import dev.firn.table.dedup.SourceOffsets;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An operator has set one routed table back to offset 1, after the base had reached offset 4. */
class RoutedRefillTest extends RoutedLogs {
    private static final String A = TABLE + "_a";

    @BeforeEach
    void setOneTableBack() {
        route(seek(), batch(START, "a", "", "b", "a"));
        two.tables.get(NAME).commit(attempt -> {
            Refill.rewind(attempt, LOG, Map.of(0, 1L));
            return true;
        });
        two.tables.get(TableName.parse(A)).commit(attempt -> {
            SourceOffsets.reset(attempt, LOG, Map.of(0, 1L));
            return true;
        });
    }

    @Test
    void onlyThatTableGetsItsRecordsAgain() {
        Router router = seek();
        route(router, batch(1, ""));
        assertThat(route(router, batch(2, "b", "a", ""))).isInstanceOf(Outcome.Stored.class);

        assertThat(two.column(A, "id")).containsExactlyInAnyOrder(0L, 3L, 3L);
        assertThat(two.column(TABLE + "_b", "id")).containsExactly(2L);
        assertThat(ids()).containsExactly(1L, 4L);
    }

    @Test
    void readerThatHadSoughtBeforeDoesNotCarryTheTablePastItsGap() {
        assertThat(route(seek(), batch(4, "a"))).matches(outcome -> outcome.is(Outcome.Reason.MISPLACED));

        assertThat(two.column(A, "id")).containsExactlyInAnyOrder(0L, 3L);
    }
}
