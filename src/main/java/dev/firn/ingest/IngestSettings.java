package dev.firn.ingest;

import dev.firn.schema.MismatchMode;
import dev.firn.table.FirnTableProperties;
import java.util.HashMap;
import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.ConstructorBinding;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * What records may bring about.
 *
 * @param autoCreate whether records for a table that does not exist create it
 */
@ConfigurationProperties("firn")
public record IngestSettings(
        @DefaultValue("true") boolean autoCreate,
        @DefaultValue SchemaDefaults schema) {
    /**
     * What the tables that Firn creates begin with.
     *
     * @param onMismatch what becomes of a value that does not fit its column
     */
    public record SchemaDefaults(
            @DefaultValue("dead-letter") MismatchMode onMismatch) {}

    @ConstructorBinding
    public IngestSettings {}

    /** With the defaults for new tables. */
    public IngestSettings(boolean autoCreate) {
        this(autoCreate, new SchemaDefaults(MismatchMode.DEAD_LETTER));
    }

    /** The properties of a new table: its own, and the service's where it has none. */
    Map<String, String> withDefaults(Map<String, String> own) {
        Map<String, String> properties = new HashMap<>(own);
        if (schema.onMismatch() == MismatchMode.ADAPT) {
            properties.putIfAbsent(FirnTableProperties.ON_MISMATCH, "adapt");
        }
        return properties;
    }
}
