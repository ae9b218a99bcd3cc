package dev.firn.ingest.writer;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class CommitPacerTest {
    private final CommitPacer pacer = new CommitPacer(Duration.ofNanos(200), 1000);

    @Test
    void groupIsSealedSoThatItsFilesAreReadyWhenTheIntervalEnds() {
        pacer.encoded(30);
        pacer.commitStarted(1000);
        pacer.commitEnded(1050);

        assertThat(pacer.nextStartNanos()).isEqualTo(1200);
        assertThat(pacer.nextSealNanos()).isEqualTo(1170);
    }

    @Test
    void slowCommitsMakeLargerGroups() {
        pacer.commitStarted(1000);
        pacer.commitEnded(1500);
        pacer.commitStarted(1500);

        assertThat(pacer.nextSealNanos()).isEqualTo(2000);
    }
}
