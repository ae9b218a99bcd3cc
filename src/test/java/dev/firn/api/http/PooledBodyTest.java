package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.RunningFirn;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.data.IcebergGenerics;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** A large body lies in an array that still holds the end of an earlier one. */
class PooledBodyTest {
    private static final String TABLE = "/v1/tables/web.pooled";
    private static final int ROWS = 6000;

    @Test
    void earlierBodyNeverCompletesOrChangesALaterOne(@TempDir Path directory) {
        try (RunningFirn firn = new RunningFirn(directory)) {
            String whole = rows('a');
            String lastLine = whole.substring(whole.lastIndexOf('{'), whole.length() - 3);
            String cutOff = whole.substring(0, whole.length() - 3);

            post(firn, "application/x-ndjson", whole, "whole", 200);
            JsonNode first = post(firn, "application/x-ndjson", cutOff, "cut", 200);
            post(firn, "application/x-ndjson", rows('b'), "other", 200);
            JsonNode again = post(firn, "application/x-ndjson", cutOff, "cut", 200);
            post(firn, "application/json", cutOff, "malformed", 400);

            assertThat(first.get("accepted").asInt()).isEqualTo(ROWS - 1);
            assertThat(again.get("duplicate").asBoolean()).isTrue();
            assertThat(json(firn.send("GET", TABLE + "/dead-letters", ""), 200).findValuesAsString("text"))
                    .containsExactly(lastLine);
            assertThat(IcebergGenerics.read(firn.table("web.pooled")).build())
                    .hasSize(3 * ROWS - 1)
                    .filteredOn(row -> row.getField("text").equals("b".repeat(100)))
                    .hasSize(ROWS);
        }
    }

    /** The lines of bodies with other letters also end in other bytes. */
    private static String rows(char letter) {
        return IntStream.range(0, ROWS)
                .mapToObj(id -> "{\"id\":%d,\"text\":\"%s\"}\n"
                        .formatted(id, String.valueOf(letter).repeat(100)))
                .collect(Collectors.joining("", letter == 'a' ? "" : " ", ""));
    }

    private static JsonNode post(RunningFirn firn, String type, String body, String key, int status) {
        return json(firn.send("POST", TABLE + "/records", body, "Content-Type", type, "Idempotency-Key", key), status);
    }
}
