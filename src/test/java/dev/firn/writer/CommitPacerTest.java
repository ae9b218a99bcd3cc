package dev.firn.writer;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class CommitPacerTest {
    private final CommitPacer pace = new CommitPacer(Duration.ofNanos(200), 1000);

    @Test
    void groupIsSealedSoThatItsFilesAreReadyWhenTheIntervalEnds() {
        pace.encoded(30);
        pace.commitStarted(1000);
        pace.commitEnded(1050, 0);

        assertThat(pace.nextStartNanos()).isEqualTo(1200);
        assertThat(pace.nextSealNanos()).isEqualTo(1170);
    }

    @Test
    void slowCommitsMakeLargerGroups() {
        pace.commitStarted(1000);
        pace.commitEnded(1500, 0);
        pace.commitStarted(1500);

        assertThat(pace.nextSealNanos()).isEqualTo(2000);
    }

    @Test
    void rivalsStretchTheInterval() {
        pace.commitStarted(1000);
        pace.commitEnded(1500, 2);

        assertThat(pace.nextStartNanos()).isBetween(2000L, 3000L);
    }
}
