package dev.firn.deploy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.awaitility.core.ConditionTimeoutException;
import tools.jackson.databind.JsonNode;

/**
 * Does for the jar what a kubelet would: lays out the rendered volumes, sets the environment, and waits for the probes.
 * Only addresses, ports and the root of the paths differ from the pod.
 */
final class Pod implements AutoCloseable {
    private static final String MOUNTS = "/etc/firn";

    private final HttpClient http = HttpClient.newHttpClient();
    private final int managementPort = ServerProcess.freePort();
    private final Release release;
    private final JsonNode container;
    private final Path root;
    private final Map<String, String> secrets;
    private final FirnProcess firn;

    /** The Secrets that the chart does not make are given as {@code name/key} and value. */
    Pod(Release release, Path root, Map<String, String> existingSecrets) throws IOException {
        this.release = release;
        this.container = release.pod().at("/containers/0");
        this.root = root;
        this.secrets = new HashMap<>(existingSecrets);
        for (String name : List.of("firn-token", "firn-metrics")) {
            release.find("Secret", name)
                    .map(secret ->
                            Base64.getDecoder().decode(secret.at("/data/token").asString()))
                    .ifPresent(token -> secrets.put(name + "/token", new String(token, UTF_8)));
        }
        Map<String, JsonNode> volumes = new HashMap<>();
        release.pod()
                .path("volumes")
                .forEach(volume -> volumes.put(volume.path("name").asString(), volume));
        for (JsonNode mount : container.path("volumeMounts")) {
            mount(
                    volumes.get(mount.path("name").asString()),
                    Path.of(root + mount.path("mountPath").asString()));
        }
        firn = new FirnProcess(
                root.resolve("data"),
                "server.address=127.0.0.1",
                "management.server.address=127.0.0.1",
                "management.server.port=" + managementPort);
        container
                .path("env")
                .forEach(env -> firn.environment(env.path("name").asString(), underRoot(env.path("value"))));
    }

    Pod start() {
        firn.launch();
        try {
            await().atMost(Duration.ofSeconds(90))
                    .ignoreExceptions()
                    .until(() -> probe("startupProbe") == 200 && probe("readinessProbe") == 200);
        } catch (ConditionTimeoutException e) {
            throw new AssertionError("Not ready:\n" + firn.log(), e);
        }
        return this;
    }

    FirnProcess firn() {
        return firn;
    }

    int managementPort() {
        return managementPort;
    }

    String token() {
        return secrets.get("firn-token/token");
    }

    /** The token that Prometheus would send, which it finds through the ServiceMonitor. */
    String metricsToken() {
        JsonNode source = release.at("ServiceMonitor", "/spec/endpoints/0/authorization/credentials");
        return secrets.get(
                source.path("name").asString() + "/" + source.path("key").asString());
    }

    String[] bearer() {
        return new String[] {"Authorization", "Bearer " + token()};
    }

    int probe(String name) throws IOException, InterruptedException {
        return manage(container.requiredAt("/" + name + "/httpGet/path").asString())
                .statusCode();
    }

    HttpResponse<String> manage(String path) throws IOException, InterruptedException {
        URI uri = URI.create("http://127.0.0.1:" + managementPort + path);
        return http.send(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofString());
    }

    HttpResponse<String> scrape(String token) throws IOException, InterruptedException {
        URI uri = URI.create("http://127.0.0.1:" + managementPort + "/actuator/prometheus");
        return http.send(
                HttpRequest.newBuilder(uri)
                        .header("Authorization", "Bearer " + token)
                        .build(),
                HttpResponse.BodyHandlers.ofString());
    }

    @Override
    public void close() {
        firn.close();
    }

    private void mount(JsonNode volume, Path directory) throws IOException {
        Map<String, String> files = new HashMap<>();
        if (volume.has("configMap")) {
            release.find("ConfigMap", volume.at("/configMap/name").asString())
                    .orElseThrow()
                    .path("data")
                    .forEachEntry((name, text) -> files.put(name, underRoot(text)));
        }
        if (volume.has("secret")) {
            String prefix = volume.at("/secret/secretName").asString() + "/";
            secrets.keySet().stream()
                    .filter(key -> key.startsWith(prefix))
                    .forEach(key -> files.put(key.substring(prefix.length()), secrets.get(key)));
        }
        for (JsonNode source : volume.at("/projected/sources")) {
            for (JsonNode item : source.at("/secret/items")) {
                String key = source.at("/secret/name").asString() + "/"
                        + item.path("key").asString();
                files.put(item.path("path").asString(), secrets.get(key));
            }
        }
        for (Map.Entry<String, String> file : files.entrySet()) {
            Path path = directory.resolve(file.getKey());
            Files.createDirectories(path.getParent());
            Files.writeString(path, file.getValue());
        }
    }

    private String underRoot(JsonNode text) {
        return text.asString().replace(MOUNTS, root + MOUNTS);
    }
}
