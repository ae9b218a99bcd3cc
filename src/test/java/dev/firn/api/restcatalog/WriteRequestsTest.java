package dev.firn.api.restcatalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.table.commit.CommitSettings;
import dev.firn.testing.ManualTicker;
import dev.firn.testing.Replica;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class WriteRequestsTest {
    private final ManualTicker ticker = new ManualTicker();
    private final WriteRequests requests = new WriteRequests(
            new RestCatalogSettings(true),
            new CommitSettings(Duration.ZERO, Duration.ofMillis(1), Duration.ZERO),
            Replica.LIMITS,
            ticker);

    @AfterEach
    void stop() {
        requests.destroy();
    }

    @Test
    void changeThatOutlastsTheTimeoutIsUnknownAndGoesOn() {
        CompletableFuture<Boolean> catalog = new CompletableFuture<>();
        CompletableFuture<Boolean> landed = new CompletableFuture<>();
        try (WriteRequests.Turn turn = requests.begin()) {
            assertThatThrownBy(() -> turn.commit(() -> landed.complete(catalog.join())))
                    .isInstanceOf(CommitStateUnknownException.class);
        }

        catalog.complete(true);

        assertThat(Replica.await(landed)).isTrue();
    }

    @Test
    void bodyThatOutlastsTheUploadTimeIsRefused() {
        InputStream slow = new ByteArrayInputStream("{\"namespace\": [\"a\"]}".getBytes(UTF_8)) {
            @Override
            public synchronized int read(byte[] into, int at, int length) {
                ticker.advance(Duration.ofMinutes(1));
                return super.read(into, at, 1);
            }
        };
        try (WriteRequests.Turn turn = requests.begin()) {
            assertThatThrownBy(() -> turn.read(slow, CreateNamespaceRequest.class))
                    .hasMessageContaining("408");
        }
    }
}
