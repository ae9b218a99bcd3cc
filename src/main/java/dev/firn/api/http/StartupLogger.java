package dev.firn.api.http;

import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.web.server.Ssl;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.context.ApplicationListener;
import org.springframework.stereotype.Component;
import org.springframework.web.util.UriComponentsBuilder;

/** Ends the start-up log with where Firn listens and what to try first. */
@Component
final class StartupLogger implements ApplicationListener<ApplicationReadyEvent> {
    private static final Logger LOG = LoggerFactory.getLogger(StartupLogger.class);

    private final ServerProperties server;

    StartupLogger(ServerProperties server) {
        this.server = server;
    }

    @Override
    public void onApplicationEvent(ApplicationReadyEvent event) {
        String host = server.getAddress() == null || server.getAddress().isAnyLocalAddress()
                ? "localhost"
                : server.getAddress().getHostAddress();
        String url = UriComponentsBuilder.newInstance()
                .scheme(Ssl.isEnabled(server.getSsl()) ? "https" : "http")
                .host(host.contains(":") ? "[" + host + "]" : host)
                .port(Objects.toString(
                        event.getApplicationContext().getEnvironment().getProperty("local.server.port"), null))
                .toUriString();
        LOG.info("Firn is ready at {}/", url);
        LOG.info("Try: curl -d '{\"id\": 1, \"page\": \"/home\"}' {}/v1/tables/web.clicks/records", url);
    }
}
