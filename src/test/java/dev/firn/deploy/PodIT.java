package dev.firn.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

/** Starts the jar with what the chart renders. */
class PodIT {
    private static final String RECORD = "{\"id\": 1}";

    @TempDir
    Path root;

    @Test
    void defaultInstallNeedsNoOtherService() throws Exception {
        Release release = Release.render(
                "--set=serviceMonitor.enabled=true",
                "--set-json=auth.tokens=[{\"secret\":\"s\",\"key\":\"k\",\"tables\":[\"web.*\"],\"scopes\":[\"write\"]}]");
        String[] shipper = {"Authorization", "Bearer for-a-shipper"};

        try (Pod pod = new Pod(release, root, Map.of("s/k", "for-a-shipper\n"))) {
            FirnProcess firn = pod.start().firn();

            assertThat(firn.post("demo.events", RECORD).statusCode()).isEqualTo(401);
            assertThat(firn.post("demo.events", RECORD, shipper).statusCode()).isEqualTo(403);
            assertThat(firn.post("web.clicks", RECORD, shipper).statusCode()).isEqualTo(200);
            assertThat(firn.post("demo.events", RECORD, pod.bearer()).statusCode())
                    .isEqualTo(200);
            assertThat(firn.get("/actuator/prometheus", pod.bearer()).statusCode())
                    .isEqualTo(404);
            assertThat(pod.scrape(pod.metricsToken()).body()).contains("firn_records_total");
            assertThat(pod.manage("/actuator/prometheus").statusCode()).isEqualTo(401);
            assertThat(pod.manage("/actuator/health").body()).doesNotContain("components", "routes");
            assertThat(firn.get("/v1/tables", "Authorization", "Bearer " + pod.metricsToken())
                            .statusCode())
                    .isEqualTo(403);
            assertThat(pod.manage("/actuator/health").statusCode()).isEqualTo(200);
            assertThat(root.resolve("data/catalog.db")).exists();

            firn.terminate();
            assertThat(firn.log()).doesNotContain(pod.token(), "for-a-shipper");
            // The JVM's own warnings are not Firn's log, and the image's options turn them off.
            assertThat(firn.log().lines().filter(line -> !line.startsWith("WARNING:") && !line.isEmpty()))
                    .isNotEmpty()
                    .allMatch(line -> JsonMapper.shared().readTree(line).has("message"));
        }
    }

    @Test
    void servesTlsOnPostgresqlAndStaysAliveWithoutIt() throws Exception {
        Path certificate = root.resolve("tls.crt");
        Path key = root.resolve("tls.key");
        ServerProcess.run(
                ("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=firn -addext subjectAltName=IP:127.0.0.1"
                                + " -out %s -keyout %s")
                        .formatted(certificate, key)
                        .split(" "));

        try (PostgresServer database = new PostgresServer();
                Pod pod = new Pod(
                        Release.render(
                                "--set=tls.existingSecret=tls,catalog.properties.type=jdbc",
                                "--set=catalog.properties.uri=" + database.uri(),
                                "--set=catalog.properties.jdbc\\.user=" + PostgresServer.USER,
                                "--set=catalog.properties.warehouse=" + root.resolve("data/warehouse"),
                                "--set-json=secretConfig={\"firn.catalog.properties.jdbc.password\":{\"secret\":\"db\",\"key\":\"password\"}}"),
                        root,
                        Map.of(
                                "db/password", PostgresServer.PASSWORD,
                                "tls/tls.crt", Files.readString(certificate),
                                "tls/tls.key", Files.readString(key)))) {
            String url =
                    pod.start().firn().uri("/v1/tables/demo.events/records").toString();

            String reply = ServerProcess.run(
                    "curl",
                    "--silent",
                    "--cacert",
                    certificate.toString(),
                    "--oauth2-bearer",
                    pod.token(),
                    "--data",
                    RECORD,
                    url.replace("http:", "https:"));
            assertThat(JsonMapper.shared().readTree(reply).path("accepted").asInt())
                    .as(reply)
                    .isOne();

            database.crash();
            assertThat(pod.probe("livenessProbe")).isEqualTo(200);
            assertThat(pod.manage("/actuator/health").body()
                            + pod.scrape(pod.token()).body()
                            + pod.firn().log())
                    .doesNotContain(PostgresServer.PASSWORD);
        }
    }
}
