package dev.firn.api.access;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslStoreBundle;

class TlsTest {
    private static final String PASSWORD = "for-this-test";

    @Test
    void servesThroughAnSslBundle(@TempDir Path dir) throws Exception {
        Path store = selfSigned(dir.resolve("firn.p12"));
        KeyStore trusted = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
        HttpClient client = HttpClient.newBuilder()
                .sslContext(SslBundle.of(SslStoreBundle.of(null, null, trusted)).createSslContext())
                .build();

        try (GuardedServer server = new GuardedServer(
                "server.ssl.bundle=firn",
                "spring.ssl.bundle.jks.firn.keystore.location=" + store.toUri(),
                "spring.ssl.bundle.jks.firn.keystore.password=" + PASSWORD)) {
            String origin = "https://127.0.0.1:" + server.port();
            HttpRequest request = HttpRequest.newBuilder(URI.create(origin + "/v1/tables/web.clicks/records"))
                    .header("Origin", origin)
                    .POST(HttpRequest.BodyPublishers.ofString("{}"))
                    .build();
            HttpResponse<String> reply = client.send(request, HttpResponse.BodyHandlers.ofString());

            assertThat(reply.body()).isEqualTo("web.clicks {}");
            assertThat(reply.headers().firstValue("Strict-Transport-Security")).isPresent();
        }
    }

    private static Path selfSigned(Path store) throws Exception {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
        command.addAll(List.of("-genkeypair -keyalg EC -dname CN=firn -ext san=ip:127.0.0.1".split(" ")));
        command.addAll(List.of("-storepass", PASSWORD, "-keystore", store.toString()));
        assertThat(new ProcessBuilder(command).start().waitFor()).isZero();
        return store;
    }
}
