package dev.firn.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.Firn;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.web.server.WebServer;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The whole service in this JVM, on a free loopback port. Settings are written as {@code name=value}. */
public final class RunningFirn implements AutoCloseable {
    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final ConfigurableApplicationContext context;

    public RunningFirn(Path dataDir, String... settings) {
        this(dataDir, context -> {}, settings);
    }

    public RunningFirn(
            Path dataDir, ApplicationContextInitializer<GenericApplicationContext> beans, String... settings) {
        context = new SpringApplicationBuilder(Firn.class)
                .initializers(beans)
                // Most tests read the catalog straight after a reply. Those of the journal set an interval.
                .properties("firn.commit.interval=0")
                .run(Stream.concat(Stream.of("server.port=0", "firn.data-dir=" + dataDir), Stream.of(settings))
                        .map(setting -> "--" + setting)
                        .toArray(String[]::new));
    }

    /** The body of a reply that must have this status. */
    public static JsonNode json(HttpResponse<String> reply, int status) {
        assertThat(reply.statusCode()).as(reply.body()).isEqualTo(status);
        return JsonMapper.shared().readTree(reply.body());
    }

    public <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    /** The table as another engine loads it. */
    public Table table(String name) {
        return bean(Catalog.class).loadTable(TableIdentifier.parse(name));
    }

    public WebServer webServer() {
        return ((WebServerApplicationContext) context).getWebServer();
    }

    public URI uri(String path) {
        return URI.create("http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port") + path);
    }

    /** Headers are names and values in turn. */
    public HttpResponse<String> send(String method, String path, String body, String... headers) {
        return begin(method, path, body, headers).join();
    }

    public CompletableFuture<HttpResponse<String>> begin(String method, String path, String body, String... headers) {
        HttpRequest.Builder request =
                HttpRequest.newBuilder(uri(path)).method(method, HttpRequest.BodyPublishers.ofString(body));
        if (headers.length > 0) {
            request.headers(headers);
        }
        return http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    @Override
    public void close() {
        context.close();
    }
}
