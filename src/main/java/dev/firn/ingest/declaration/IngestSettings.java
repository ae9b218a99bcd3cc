package dev.firn.ingest.declaration;

import dev.firn.model.schema.MismatchMode;
import dev.firn.model.table.FirnTableProperties;
import java.util.List;
import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.ConstructorBinding;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * What records may bring about.
 *
 * @param autoCreate whether records for a table that does not exist create it
 * @param templates the first that matches declares a table that records create
 */
@ConfigurationProperties("firn")
public record IngestSettings(
        @DefaultValue("true") boolean autoCreate,
        @DefaultValue SchemaDefaults schema,
        @DefaultValue List<TableTemplate> templates) {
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
        this(autoCreate, new SchemaDefaults(MismatchMode.DEAD_LETTER), List.of());
    }

    /** The properties of a new table, where it has none of its own. */
    Map<String, String> tableDefaults() {
        return schema.onMismatch() == MismatchMode.ADAPT ? Map.of(FirnTableProperties.ON_MISMATCH, "adapt") : Map.of();
    }
}
