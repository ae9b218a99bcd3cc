package dev.firn.source.files;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.runtime.memory.Limits;
import dev.firn.source.driver.Source;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;

class FileGuardsTest extends FileFixture {
    @Test
    void upsertTableTakesNoFileBeforeAnEarlierOneThatWaits() throws IOException {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        Files.setLastModifiedTime(Path.of(write("1.csv", "id,v\n1,old")), FileTime.from(clock.instant()));
        write("2.csv", "id,v\n1,new\n");

        new Running(one).catchUp().after(QUIET_TIME.multipliedBy(7));

        assertThat(two.column(TABLE, "v")).containsExactly("new");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "a.csv | id~1 | ~2~",
                "a.csv | id^~1 | ^~2",
                "a.ndjson | {\"id\":1} | ~{\"id\":2}~",
                "a.ndjson | {\"id\":1} | ^~{\"id\":2}"
            })
    void fileWithoutALastLineEndGoesOnAfterItHasGrown(String name, String first, String more) throws IOException {
        write(name, first.replace('~', '\n').replace('^', '\r'));
        Running route = new Running(one).catchUp();

        new FileRetry(one.tables)
                .retry(NAME, write(name, (first + more).replace('~', '\n').replace('^', '\r')), false);
        route.after(QUIET_TIME);

        assertThat(route.source.problems()).isNull();
        assertThat(ids()).containsExactly(1L, 2L);
        assertThat(one.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void pieceWhoseBadRecordsDoNotFitIsCutSmaller() throws IOException {
        write("a.ndjson", lines(0, 5) + "x\n".repeat(20_000) + lines(5, 6));
        Limits small = new Binder(new MapConfigurationPropertySource(Map.of("limits.buffer", "8MB")))
                .bindOrCreate("limits", Limits.class);

        try (Replica tight = new Replica(store.store(), clock, Replica.UNPACED, small)) {
            Running route =
                    new Running(tight, route(folder.toString(), null, Map.of()), FileShare.ALL, 1 << 20).catchUp();

            assertThat(route.source.problems()).isNull();
            assertThat(route.source.deadLetters()).isEqualTo(20_000);
            assertThat(ids()).isEqualTo(range(0, 6));
        }
    }

    @Test
    void routeDoesNotMakeAMaskedTableAnewWithoutItsMasks() throws IOException {
        one.declare(TABLE, "{\"properties\": {\"firn.schema.ignore-fields\": \"pin\"}}");
        write("a.csv", "id,pin\n1,7\n");
        Running route = new Running(one).catchUp();

        store.catalog().dropTable(NAME.identifier(), false);
        clock.advance(QUIET_TIME);

        assertThat(route.source.resume(route.source.locate().join())).isInstanceOf(Source.Resumed.Blocked.class);
    }
}
