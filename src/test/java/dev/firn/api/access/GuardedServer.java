package dev.firn.api.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.table.TableName;
import dev.firn.testing.ManualTicker;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementServerProperties;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Profile;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** This package and Firn's own settings on a real Tomcat, in front of routes that echo what reached them. */
final class GuardedServer implements AutoCloseable {
    private static final String PROFILE = "echo";

    record Reply(int status, String head, String body) {}

    @EnableAutoConfiguration
    @EnableConfigurationProperties({AuthSettings.class, WebhookSettings.class})
    @Import({
        AuthenticationConfiguration.class,
        SecurityConfiguration.class,
        AuthErrorWriter.class,
        ManualTicker.class,
        Echo.class
    })
    static class Application {
        @Bean
        Authorizer authorizer() {
            return new SecurityContextAuthorizer(TableName::parent);
        }

        @Bean
        HealthIndicator stalled() {
            return () -> Health.up().withDetail("table", "billing.cards").build();
        }
    }

    @RestController
    @Profile(PROFILE)
    record Echo(Authorizer access) {
        @PostMapping("/v1/tables/{table}/records")
        CompletableFuture<String> append(@PathVariable String table, HttpServletRequest request) throws IOException {
            String body = new String(request.getInputStream().readAllBytes(), UTF_8);
            return CompletableFuture.supplyAsync(() -> table + " " + body);
        }

        @GetMapping("/v1/tables")
        String list() {
            return Stream.of("web.clicks", "billing.cards")
                    .filter(table -> access.allows(Scope.READ, TableName.parse(table)))
                    .toList()
                    .toString();
        }

        @GetMapping({"/iceberg/v1/tables/{table}", "/v1/overview/{table}"})
        String load(@PathVariable String table) {
            access.require(Scope.READ, TableName.parse(table));
            return table;
        }

        @RequestMapping({"/", "/app.js", "/v1/**", "/iceberg/**"})
        String other() {
            return "reached";
        }
    }

    private final ConfigurableApplicationContext context;

    GuardedServer(String... settings) {
        Stream<String> fixed = Stream.of(
                "server.port=0",
                "server.address=127.0.0.1",
                "server.shutdown=immediate",
                "spring.main.banner-mode=off",
                "management.endpoint.health.validate-group-membership=false");
        context = new SpringApplicationBuilder(Application.class)
                .profiles(PROFILE)
                .run(Stream.concat(fixed, Stream.of(settings))
                        .map(setting -> "--" + setting)
                        .toArray(String[]::new));
    }

    int port() {
        return context.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    }

    int managementPort() {
        return context.getEnvironment().getRequiredProperty("local.management.port", Integer.class);
    }

    InetAddress managementAddress() {
        return context.getBean(ManagementServerProperties.class).getAddress();
    }

    Reply as(String token, String request) throws IOException {
        return send(request, "Authorization: Bearer " + token);
    }

    Reply send(String request, String... headers) throws IOException {
        return send(port(), request, headers);
    }

    /** Sends a line such as {@code GET /} and the body {@code a=1} over a socket, since clients refuse to set Host. */
    static Reply send(int port, String request, String... headers) throws IOException {
        StringBuilder text = new StringBuilder(request + " HTTP/1.0\r\nContent-Length: 3\r\n");
        for (String header : headers) {
            text.append(header).append("\r\n");
        }
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(30_000);
            socket.getOutputStream().write((text + "\r\na=1").getBytes(UTF_8));
            String[] reply = new String(socket.getInputStream().readAllBytes(), UTF_8).split("\r\n\r\n", 2);
            return new Reply(Integer.parseInt(reply[0].split(" ")[1]), reply[0], reply[1]);
        }
    }

    @Override
    public void close() {
        context.close();
    }
}
