package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Where the schema registry is, with a username and password or a bearer token if it asks for them. */
record RegistrySettings(
        URI url,
        @Nullable String username,
        @Nullable String password,
        @Nullable String token) {

    RegistrySettings {
        if (url == null
                || url.getHost() == null
                || !String.valueOf(url.getScheme()).matches("https?")) {
            throw invalid("url: give one URL that starts with http:// or https://");
        }
        if (url.getUserInfo() != null) {
            throw invalid("url: move its credentials to username and password");
        }
        if ((username == null) != (password == null) || (username != null && token != null)) {
            throw invalid("username: give it with a password, or give only a token");
        }
        if (token != null && !token.strip().matches("\\p{Graph}+")) {
            throw invalid("token: give it without spaces or the word Bearer");
        }
    }

    Optional<String> authorization() {
        return username != null && password != null
                ? Optional.of("Basic " + HttpHeaders.encodeBasicAuth(username, password, UTF_8))
                : Optional.ofNullable(token).map(value -> "Bearer " + value.strip());
    }

    /** Leaves the credentials out. */
    @Override
    public String toString() {
        return url.toString();
    }

    private static IllegalArgumentException invalid(String settingAndHint) {
        return new IllegalArgumentException("Invalid firn.kafka.schema-registry." + settingAndHint);
    }
}
