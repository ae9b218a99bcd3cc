package dev.firn.record.transform;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;

/** Holds the secret under which tables hash their fields. */
@ConfigurationProperties("firn.transform")
public record TransformSettings(@Nullable String hashKey) {
    public static final TransformSettings NONE = new TransformSettings(null);

    public TransformSettings {
        if (hashKey != null && hashKey.isBlank()) {
            throw new IllegalArgumentException(
                    "Invalid firn.transform.hash-key, which is empty: give a secret, or leave it out");
        }
        // A key from a file usually ends with a line break, and must give the same hashes without it.
        hashKey = hashKey == null ? null : hashKey.strip();
    }

    @Override
    public String toString() {
        return "TransformSettings";
    }
}
