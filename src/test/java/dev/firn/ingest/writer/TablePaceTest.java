package dev.firn.ingest.writer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.journal.JournalFixture;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.journal.TableHolders;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class TablePaceTest extends JournalFixture {
    @Test
    void replicasEndTheirLingeringTogetherAndTheHolderWaitsForTheOthers() {
        declare("{'columns': [{'name': 'id', 'type': 'long'}]}");
        TableHolders holder = journal.join("holder", clock);
        TableHolders other = journal.join("other", clock);
        holder.assign(List.of(NAME));
        other.poll();
        TablePace ofHolder = busyPace(holder);
        TablePace ofOther = busyPace(other);
        clock.advance(ofOther.lingerLeft(Duration.ZERO).plusSeconds(30));

        assertThat(ofOther.lingerLeft(Duration.ofSeconds(1))).isEqualTo(Duration.ofSeconds(30));
        assertThat(ofOther.lingerLeft(Duration.ofSeconds(29))).isEqualTo(Duration.ofSeconds(30));
        assertThat(ofHolder.lingerLeft(Duration.ofSeconds(12))).isEqualTo(Duration.ofSeconds(33));
    }

    private TablePace busyPace(TableHolders holders) {
        CommitSettings settings = new CommitSettings(Duration.ZERO, Duration.ofSeconds(30), null, INTERVAL);
        TablePace pace = new TablePace(settings, one.tables.get(NAME), holders, clock);
        pace.holderHas(0);
        return pace;
    }
}
