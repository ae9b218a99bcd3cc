package dev.firn.record.format.otlp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.Replica;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OtlpJsonTranscoderTest {
    @Test
    void longTextKeepsCharactersOfEveryWidth() {
        byte[] text = "aé€😀".repeat(1000).getBytes(UTF_8);

        assertThat(transcode(new String(text, ISO_8859_1))).endsWith(text);
    }

    @ParameterizedTest
    @CsvSource({"a\\ud83db, 61eda0bd62", "a\\ud83d, 61eda0bd", "\\ude00\\ud83d, edb880eda0bd", "aÿb, 61ff62"})
    void loneSurrogatesAndBytesThatAreNotUtf8StayAsTheyWereSent(String text, String hex) {
        assertThat(transcode(text)).endsWith(HexFormat.of().parseHex(hex));
    }

    /** Each character of the text stands for one byte of the request. */
    private static byte[] transcode(String text) {
        String json = "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"severityText\":\"%s\"}]}]}]}";
        return OtlpJsonTranscoder.toProtobuf(
                OtlpSignal.LOGS, json.formatted(text).getBytes(ISO_8859_1), Replica.LIMITS, MemoryBudget.unlimited());
    }
}
