package dev.firn.api.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchException;

import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import dev.firn.testing.TwoReplicas;
import dev.firn.testing.WatchedDisk;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.rest.ErrorHandlers;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.http.ProblemDetail;
import org.springframework.mock.web.MockHttpServletRequest;

class ProblemHandlerTest extends TwoReplicas {
    private static final String SECRET = "Bearer hunter2";

    @ParameterizedTest
    @CsvSource({
        "encryption.key-id, key, which is encrypted",
        "write.target-file-size-bytes, many, write.target-file-size-bytes",
        "firn.idempotency.window, long, firn.idempotency.window"
    })
    void tableThatCannotBeWrittenAsItIsSetUpIsAConflictWithTheCause(String property, String value, String cause) {
        one.declare(
                TABLE,
                "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"properties\": {\"format-version\": \"3\"}}");
        store.table(TABLE).updateProperties().set(property, value).commit();

        ProblemDetail problem = answer(catchException(() -> one.appendKeyed(TABLE, "k", id(1))));

        assertThat(problem.getStatus()).isEqualTo(409);
        assertThat(problem.getDetail()).contains(cause).doesNotContain("again");
    }

    @ParameterizedTest
    @CsvSource({"422, 422", "403, 503", "429, 503"})
    void refusalIsPermanentOnlyIfTheCatalogsStatusSaysSo(int catalogStatus, int status) {
        ProblemDetail problem = answer(new CatalogRefusalException("commit", catalogStatus, new IOException(SECRET)));

        assertThat(problem.getStatus()).isEqualTo(status);
        assertThat(problem.getDetail()).contains("status " + catalogStatus).doesNotContain(SECRET);
    }

    @Test
    void wordsOfAServerAreNotPassedOn() {
        Exception server = catchException(() -> ErrorHandlers.tableCommitHandler()
                .accept(ErrorResponse.builder()
                        .responseCode(502)
                        .withMessage("Cannot use " + SECRET)
                        .build()));

        assertThat(List.of(
                        server,
                        new CommitStateUnknownException(server),
                        new UncheckedIOException("Cannot write a file", new IOException(server))))
                .map(ProblemHandlerTest::answer)
                .allSatisfy(problem -> {
                    assertThat(problem.getStatus()).isEqualTo(503);
                    assertThat(problem.getDetail())
                            .startsWith("Cannot ")
                            .doesNotContain(SECRET)
                            .contains("Idempotency-Key");
                });
    }

    @ParameterizedTest
    @EnumSource
    void failureOfTheLocalDiskKeepsTheOperatingSystemsReason(WatchedDisk.Kind failing) {
        WatchedDisk disk = new WatchedDisk();
        one.append(TABLE, id(0));
        try (TestCatalog watched = new TestCatalog(directory, disk);
                Replica replica = new Replica(watched.store())) {
            disk.fail(call -> call.kind() == failing);

            ProblemDetail problem = answer(catchException(() -> replica.append(TABLE, id(1))));

            assertThat(problem.getStatus()).isEqualTo(503);
            assertThat(problem.getDetail()).contains(directory.toString(), "No space left on device");
        }
    }

    private static ProblemDetail answer(Exception failure) {
        return new ProblemHandler()
                .other(failure, new MockHttpServletRequest("POST", "/v1/tables/shop.orders/records"))
                .getBody();
    }
}
