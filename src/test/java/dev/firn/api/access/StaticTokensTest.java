package dev.firn.api.access;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.ManualTicker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class StaticTokensTest {
    private final ManualTicker ticker = new ManualTicker();

    @TempDir
    Path volume;

    private StaticTokens tokens;

    @BeforeEach
    void mount() throws IOException {
        LoggingSystem.get(getClass().getClassLoader()).setLogLevel(Secrets.class.getName(), LogLevel.INFO);
        publish("first-secret\n");
        Path file = Files.createSymbolicLink(volume.resolve("token"), Path.of("..data/token"));
        tokens = new StaticTokens(
                List.of(new AuthSettings.Token(null, null, file.toString(), List.of("*"), Set.of(Scope.READ))), ticker);
    }

    @Test
    void swappedLinkReplacesTheToken(CapturedOutput log) throws IOException {
        assertThat(tokens.callerOf("first-secret")).isNotNull();

        publish("second-secret");

        assertThat(tokens.callerOf("second-secret")).isNotNull();
        assertThat(tokens.callerOf("first-secret")).isNull();
        assertThat(log).contains("Took the token from").doesNotContain("-secret");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", " \n", "two words", "${UNSET}"})
    void fileWithoutATokenEndsTheFormerAndIsWarnedOfOnce(String content, CapturedOutput log) throws IOException {
        publish(content);
        assertThat(tokens.callerOf(content.strip())).isNull();
        ticker.advance(Secrets.READ_INTERVAL);
        assertThat(tokens.callerOf("first-secret")).isNull();
        assertThat(log.getOut()).containsOnlyOnce("former token is refused");

        publish("second-secret");
        assertThat(tokens.callerOf("second-secret")).isNotNull();
    }

    @Test
    void deletingItsFileEndsATokenAndWritingItAgainCountsAtOnce(CapturedOutput log) throws IOException {
        Path file = volume.resolve("..data/token");
        Files.delete(file);
        ticker.advance(Secrets.READ_INTERVAL);

        assertThat(tokens.callerOf("first-secret")).isNull();
        assertThat(log).contains("name a readable UTF-8 file");

        Files.writeString(file, "first-secret");
        assertThat(tokens.callerOf("first-secret")).isNotNull();
    }

    /** Updates the volume as Kubernetes does, and lets time pass. */
    private void publish(String content) throws IOException {
        Path version = Files.createTempDirectory(volume, "..version");
        Files.writeString(version.resolve("token"), content);
        Files.move(
                Files.createSymbolicLink(volume.resolve("..data_tmp"), version),
                volume.resolve("..data"),
                StandardCopyOption.ATOMIC_MOVE);
        ticker.advance(Secrets.READ_INTERVAL);
    }
}
