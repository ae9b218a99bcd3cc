package dev.firn.api.access;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.api.access.GuardedServer.Reply;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OpenAccessTest {
    private static final List<String> REQUESTS =
            List.of("POST /v1/tables/web.clicks/records", "GET /v1/tables", "PUT /v1/tables/web.clicks");

    private static GuardedServer server;

    @BeforeAll
    static void start() {
        server = new GuardedServer("firn.auth.allowed-hosts=*.corp.example");
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @ParameterizedTest
    @CsvSource({
        "localhost:8080, 200",
        "LOCALHOST, 200",
        "127.0.0.1:8080, 200",
        "[::1]:8080, 200",
        "[::1], 200",
        "10.1.2.3:8081, 200",
        "Firn.Corp.example, 200",
        "rebound.example:8080, 403",
        "localhost.rebound.example, 403",
        "127.0.0.1.rebound.example, 403",
        "corp.example.rebound.example, 403",
        "firn, 403"
    })
    void answersOnlyUnderNamesThatNoSiteControls(String host, int status) throws IOException {
        for (String request : REQUESTS) {
            Reply reply = server.send(request, "Host: " + host, "Origin: http://" + host);
            assertThat(reply.status()).as(request).isEqualTo(status);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"https://other.example", "null", "http://localhost:3000", "http://a.localhost:8080"})
    void pageOfAnotherOriginIsRefused(String origin) throws IOException {
        for (String request : REQUESTS) {
            Reply reply = server.send(request, "Host: localhost:8080", "Origin: " + origin);
            assertThat(reply.status()).as(request).isEqualTo(403);
            assertThat(reply.body()).contains("Cannot answer a web page from " + origin);
        }
    }

    @Test
    void programsHaveEveryRightWhateverTokenTheySend() throws IOException {
        assertThat(server.as("left-over", "GET /v1/tables").body()).isEqualTo("[web.clicks, billing.cards]");
        assertThat(server.send("GET /actuator/health").body()).contains("billing.cards");
    }
}
