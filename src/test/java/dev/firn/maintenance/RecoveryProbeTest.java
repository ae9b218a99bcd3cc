package dev.firn.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.table.status.TableStatus.State;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import org.apache.iceberg.jdbc.UncheckedSQLException;
import org.junit.jupiter.api.Test;

class RecoveryProbeTest extends TwoReplicas {
    @Test
    void failureEndsOnceTheFolderIsMendedAndNoFileStays() throws IOException {
        RecoveryProbe probe = new RecoveryProbe(one.tables, clock);
        one.append(TABLE, id(1));
        Path data = files(".parquet").get(0).getParent();
        Path aside = Files.move(data, directory.resolve("aside"));
        Files.createFile(data);
        assertThatThrownBy(() -> one.append(TABLE, id(2))).isInstanceOf(RuntimeException.class);
        assertThat(stateAfter(probe)).isEqualTo(State.FAILING);
        assertThat(stateAfter(probe)).isEqualTo(State.FAILING);

        Files.delete(data);
        Files.move(aside, data);

        assertThat(stateAfter(probe)).isEqualTo(State.OK);
        assertThat(files("probe")).isEmpty();
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void failureThatTheProbeCannotSeeStays() {
        RecoveryProbe probe = new RecoveryProbe(one.tables, clock);
        one.append(TABLE, id(1));
        onNextSwap(NAME, swap -> {
            throw new UncheckedSQLException(new SQLException("The database is read-only"), "Cannot update");
        });
        assertThatThrownBy(() -> one.append(TABLE, id(2))).isInstanceOf(RuntimeException.class);

        assertThat(stateAfter(probe)).isEqualTo(State.FAILING);
        assertThat(stateAfter(probe)).isEqualTo(State.FAILING);
    }

    private State stateAfter(RecoveryProbe probe) {
        clock.advance(Duration.ofSeconds(5));
        probe.look();
        return one.tables.statuses().of(NAME).state();
    }
}
