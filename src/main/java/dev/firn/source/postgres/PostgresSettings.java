package dev.firn.source.postgres;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * What to mirror from PostgreSQL.
 *
 * @param checkInterval how often a route reads the source's catalog, and the state of its idle or stopped mirrors
 */
@ConfigurationProperties("firn.postgres")
record PostgresSettings(
        @DefaultValue List<PostgresRoute> routes,
        @DefaultValue("5s") Duration checkInterval) {
    PostgresSettings {
        // The server ends a route's idle session after a minute.
        if (checkInterval.toMillis() < 100 || checkInterval.toSeconds() > 30) {
            throw new IllegalArgumentException(
                    "Invalid firn.postgres.check-interval %s: use 100ms to 30s".formatted(checkInterval));
        }
        Set<String> ids = new HashSet<>();
        for (PostgresRoute route : routes) {
            if (!ids.add(route.id())) {
                throw new IllegalArgumentException(
                        "Invalid firn.postgres.routes: two take a database of one name to %s. List all its tables in one route, or give each its own table"
                                .formatted(route.table()));
            }
        }
    }
}
