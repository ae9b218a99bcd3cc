package dev.firn.source.files;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** Which files to load. */
@ConfigurationProperties("firn.files")
public record FileSettings(@DefaultValue List<FileRoute> routes) {
    public FileSettings {
        Set<List<Object>> seen = new HashSet<>();
        for (FileRoute route : routes) {
            if (!seen.add(List.of(route.location(), route.tableName()))) {
                throw new IllegalArgumentException(
                        "Invalid firn.files.routes: two load %s. Give one route several patterns".formatted(route));
            }
        }
    }
}
