package dev.firn;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.FileSystemUtils;

/**
 * Starts the service on loopback, commits a few batches and ends, so that the JVM can record an AOT cache of what a start
 * and the first commits load. The cache holds classes and profiles, and none of these settings.
 */
public final class TrainingRun {
    private static final String RECORDS = "/v1/tables/training.events/records";
    private static final String RECORD = """
            {"id": 1, "at": "2026-01-01T00:00:00Z", "page": "/home", "price": 1.5, "new": true, "tags": ["a"], "user": {"id": 2}}
            """;

    private TrainingRun() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        Path directory = Files.createTempDirectory("firn-training-");
        String token = UUID.randomUUID().toString();
        // Kafka's clients load most of their classes before a broker has answered.
        try (ServerSocket silentBroker = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
                ConfigurableApplicationContext firn = SpringApplication.run(
                        Firn.class,
                        "--server.address=127.0.0.1",
                        "--server.port=0",
                        // As the chart sets it up.
                        "--management.server.address=127.0.0.1",
                        "--management.server.port=0",
                        "--firn.auth.mode=token",
                        "--firn.auth.tokens[0].token=" + token,
                        "--firn.auth.tokens[0].tables=*",
                        "--firn.auth.tokens[0].scopes=write,metrics",
                        "--logging.structured.format.file=ecs",
                        "--logging.file.name=" + directory.resolve("log"),
                        "--firn.data-dir=" + directory,
                        "--spring.kafka.bootstrap-servers=127.0.0.1:" + silentBroker.getLocalPort(),
                        "--firn.kafka.routes[0].topics=events",
                        "--firn.kafka.routes[0].table=training.events")) {
            URI server = URI.create("http://127.0.0.1:" + firn.getEnvironment().getProperty("local.server.port"));
            URI management =
                    URI.create("http://127.0.0.1:" + firn.getEnvironment().getProperty("local.management.port"));
            HttpClient http = HttpClient.newHttpClient();
            for (int batch = 0; batch < 3; batch++) {
                send(
                        http,
                        HttpRequest.newBuilder(server.resolve(RECORDS))
                                .header("Authorization", "Bearer " + token)
                                .POST(HttpRequest.BodyPublishers.ofString(RECORD.repeat(100))));
            }
            send(http, HttpRequest.newBuilder(management.resolve("/actuator/health/readiness")));
            send(
                    http,
                    HttpRequest.newBuilder(management.resolve("/actuator/prometheus"))
                            .header("Authorization", "Bearer " + token));
        } finally {
            FileSystemUtils.deleteRecursively(directory);
        }
    }

    private static void send(HttpClient http, HttpRequest.Builder request) throws IOException, InterruptedException {
        HttpResponse<String> reply = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() != 200) {
            throw new IOException("Cannot train on %s, which answers %s".formatted(reply.uri(), reply.body()));
        }
    }
}
