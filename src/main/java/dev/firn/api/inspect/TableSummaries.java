package dev.firn.api.inspect;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterReader;
import java.time.Clock;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Summarizes tables, for which it also looks at their dead letters and their status. */
@Component
public final class TableSummaries {
    private static final Logger LOG = LoggerFactory.getLogger(TableSummaries.class);

    private final OpenTables tables;
    private final DeadLetterQueue deadLetterQueue;
    private final Clock clock;

    public TableSummaries(OpenTables tables, DeadLetterQueue deadLetterQueue, Clock clock) {
        this.tables = tables;
        this.deadLetterQueue = deadLetterQueue;
        this.clock = clock;
    }

    public TableSummary of(TableName name, TableMetadata metadata) {
        return TableSummary.of(
                name,
                metadata,
                clock.instant(),
                deadLetters(name, metadata),
                tables.statuses().of(name));
    }

    /** The number of waiting dead letters, or null if they cannot be read: that must not fail the table's summary. */
    private @Nullable Long deadLetters(TableName name, TableMetadata metadata) {
        try {
            return name.isDeadLetters()
                    ? 0
                    : DeadLetterReader.of(tables, deadLetterQueue, name, metadata)
                            .waiting();
        } catch (RuntimeException e) {
            LOG.debug("Cannot count the dead letters of {}", name, e);
            return null;
        }
    }
}
