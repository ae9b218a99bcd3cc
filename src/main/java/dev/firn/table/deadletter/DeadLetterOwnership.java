package dev.firn.table.deadletter;

import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Finds the dead-letter table and the payload files that belong to a table, so that they follow its rename or drop. */
@Component
public final class DeadLetterOwnership {
    private static final Logger LOG = LoggerFactory.getLogger(DeadLetterOwnership.class);

    private final OpenTables tables;
    private final DeadLetterQueue queue;

    public DeadLetterOwnership(OpenTables tables, DeadLetterQueue queue) {
        this.tables = tables;
        this.queue = queue;
    }

    /** The name that this table's dead-letter table has now, if it has one. */
    public Optional<TableName> letterTable(TableName name, TableMetadata main) {
        return name.isDeadLetters()
                ? Optional.empty()
                : queue.letterTables.find(name, main).map(DeadLetterTables.Found::name);
    }

    /** The table whose letters a dead-letter table holds or held, or any other table itself. This may ask the catalog. */
    public TableName mainTableOf(TableName name) {
        return queue.letterTables.mainTableOf(name);
    }

    /**
     * The columns of a table whose values may be served as they are stored. If it is the dead-letter table of a table that
     * ignores fields, those that hold or quote a record are left out, as a row may be older than that setting.
     */
    public Schema servedColumns(TableName name, Schema schema) {
        boolean ignoresFields = name.isDeadLetters()
                && tables.refresh(mainTableOf(name))
                        .filter(main -> FieldRules.masksAny(main.properties()))
                        .isPresent();
        return ignoresFields ? DeadLetterSchema.withoutValues(schema) : schema;
    }

    /** The names of the files that hold the oversized payloads of a table's letters. This reads every letter. */
    public Set<String> payloadFiles(TableName name) {
        return DeadLetterReader.open(tables, queue, name).payloadFiles(DeadLetterPage::withVoidLetters);
    }

    /** Renames a table, and then its dead-letter table. If the second rename fails, the next delivery of letters does it. */
    public void rename(TableName from, TableName to) {
        OpenTable table = tables.get(from);
        boolean hasLetters = letterTable(from, table.refresh()).isPresent();
        if (hasLetters) {
            table.commit(DeadLetterTables::stageName);
        }
        tables.rename(from, to);
        if (hasLetters) {
            try {
                queue.letterTables.prepare(to, tables.get(to).refresh());
            } catch (RuntimeException e) {
                LOG.warn("Cannot rename the dead letters of {} yet: {}", to, Futures.describe(e));
            }
        }
    }
}
