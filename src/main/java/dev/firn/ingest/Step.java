package dev.firn.ingest;

import dev.firn.model.schema.TableDefinition;
import dev.firn.record.column.TargetTable;
import dev.firn.record.debezium.SchemaRun;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** What a batch needs next, given one state of its table. After a step that changes the table, the batch is planned again. */
sealed interface Step {
    /** The rows fit the table as it is, and go to the writer. */
    record Ready(DecodedBatch rows) implements Step {}

    /** The table does not exist, and the batch has no records to create it for. */
    record Skip() implements Step {}

    /** Creates the table: with the columns of these rows, or without them with no columns. */
    record Create(@Nullable DecodedBatch rows) implements Step {}

    /** Gives the table the key or the columns that the batch's source declares. */
    record Alter(TableDefinition definition) implements Step {}

    /** The table cannot take a batch like this one, whatever its records are. */
    record Reject(RuntimeException error) implements Step {}

    /** A step that the records call for. A batch that is a duplicate gets its first answer in place of it. */
    sealed interface ForRecords extends Step {}

    /** Has a mirror follow the next migration that these schemas of its source show. */
    record Migrate(List<SchemaRun> sourceSchemas) implements ForRecords {}

    /** A strict request has bad records. */
    record RejectRecords(RuntimeException error) implements ForRecords {}

    /** Asks an upsert table which records it would refuse, since only a record that is stored may change columns. */
    record TryOut(TargetTable target) implements ForRecords {}

    /** Converts columns, by their ids, to wider types. This rewrites the table's files. */
    record Widen(Map<Integer, Type> types) implements ForRecords {}

    /** Gives the table the schema of these rows, which has new or promoted columns. */
    record Evolve(DecodedBatch rows) implements ForRecords {}
}
