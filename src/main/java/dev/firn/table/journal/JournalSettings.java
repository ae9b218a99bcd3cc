package dev.firn.table.journal;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * Where the journal is, and how large it may grow.
 *
 * @param url a JDBC URL; unset means the database of a JDBC catalog
 * @param maxSize of all batches that wait for their commits, staged files included
 */
@ConfigurationProperties("firn.journal")
public record JournalSettings(
        @Nullable String url,
        @Nullable String username,
        @Nullable String password,
        @DefaultValue("10GB") DataSize maxSize) {

    public JournalSettings {
        url = url == null || url.isBlank() ? null : url.strip();
        if (url != null && !url.startsWith("jdbc:postgresql:") && !url.startsWith("jdbc:sqlite:")) {
            throw new IllegalArgumentException(
                    "Invalid firn.journal.url: write it as jdbc:postgresql://host:5432/database");
        }
        if (url != null && url.matches("jdbc:postgresql://[^?]*@.*")) {
            throw new IllegalArgumentException(
                    "Invalid firn.journal.url: take the user and password out of it, and set firn.journal.username and .password");
        }
        if (url == null && (username != null || password != null)) {
            throw new IllegalArgumentException(
                    "Cannot use firn.journal.username or .password without firn.journal.url: set it, or remove them");
        }
        if (maxSize.toBytes() <= 0) {
            throw new IllegalArgumentException("Invalid firn.journal.max-size " + maxSize + ": use more than 0");
        }
    }

    /** Leaves out the URL and the password. */
    @Override
    public String toString() {
        return "JournalSettings[maxSize=" + maxSize + "]";
    }
}
