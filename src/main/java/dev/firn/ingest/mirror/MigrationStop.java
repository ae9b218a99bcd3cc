package dev.firn.ingest.mirror;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.runtime.text.Excerpts;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.iceberg.util.JsonUtil;

/**
 * Words the reasons for which a mirror stops at a change of its source, each with the requests that resolve it.
 *
 * @param from where a new snapshot would make the table start again
 */
record MigrationStop(TableName table, SourcePosition from) {
    private static final int MAX_LISTED = 8;

    /** Such as "column a", or "columns a, b". */
    static String listed(Collection<String> columns) {
        return (columns.size() == 1 ? "column " : "columns ")
                + joined(columns.stream().map(Excerpts::of).toList(), ", ");
    }

    BatchRejectedException ofColumns(String id, ColumnMigration migration) {
        ObjectNode likely = request(id);
        migration.likelyRenames.forEach(
                (former, present) -> likely.withObjectProperty("rename").put(former, present));
        migration.likelyValues.forEach(
                (column, value) -> likely.withObjectProperty("fill").putRawValue(column, new RawValue(value)));
        String others = likely.size() == 1
                ? "That accepts the change as it is; add \"rename\" for columns that were renamed, and \"fill\" for the value of earlier rows in a new one"
                : "Mend its \"rename\" or \"fill\" if that is not what happened, or leave it out to accept the change as it is";
        return stop(joined(migration.doubts, "; "), goOn(likely) + ". " + others + ". Or " + startAgain());
    }

    BatchRejectedException ofKey(String id, Collection<String> tableKey, Collection<String> messageKey) {
        return stop(
                keysDiffer(tableKey, messageKey),
                "%s, which gives the table the message's key. If the two differ on purpose, set the table property %s to false. Or %s"
                        .formatted(goOn(request(id)), FirnTableProperties.CHECK_KEY, startAgain()));
    }

    /** For a key that the table's rows cannot be given. */
    BatchRejectedException ofUnusableKey(Collection<String> tableKey, Collection<String> messageKey) {
        return stop(
                keysDiffer(tableKey, messageKey),
                "If the two differ on purpose, set the table property %s to false. Otherwise %s"
                        .formatted(FirnTableProperties.CHECK_KEY, startAgain()));
    }

    BatchRejectedException ofLostOrder(Collection<String> columns) {
        return stop(
                "the key's %s has a new type, which moves rows to other partitions, and an event with the old type has come late"
                        .formatted(listed(columns)),
                "To go on, " + startAgain());
    }

    BatchRejectedException ofGap(Collection<String> columns) {
        return stop(
                "a late event lacks %s, which earlier and later ones have, so rows may hold the values of a dropped column"
                        .formatted(listed(columns)),
                "To go on, " + startAgain());
    }

    BatchRejectedException ofLostKey(Collection<String> columns) {
        return stop(
                "the events lack " + listed(columns) + " of the table's key",
                "Rename it or declare another \"key\" with PUT /v1/tables/%s".formatted(table));
    }

    /** For a migration that the table cannot make. */
    BatchRejectedException ofFailure(String cause) {
        return new BatchRejectedException(
                BatchRejectedException.Cause.SOURCE_CHANGED,
                "Cannot follow a change of the source of %s. %s. Mend that, or %s"
                        .formatted(table, cause, startAgain()));
    }

    private BatchRejectedException stop(String cause, String waysOn) {
        return new BatchRejectedException(
                BatchRejectedException.Cause.SOURCE_CHANGED,
                "Cannot follow a change of the source of %s, as %s. %s".formatted(table, cause, waysOn));
    }

    private static String keysDiffer(Collection<String> tableKey, Collection<String> messageKey) {
        return "the message key has %s while the table's key has %s"
                .formatted(
                        listed(messageKey.stream().sorted().toList()),
                        listed(tableKey.stream().sorted().toList()));
    }

    private String goOn(ObjectNode request) {
        return "Go on with POST /v1/tables/%s/migration and %s".formatted(table, request);
    }

    private String startAgain() {
        return "empty the table with POST /v1/tables/%s/resync and {\"from\":\"%s\"}, and then take a new snapshot of the source"
                .formatted(table, from.text());
    }

    private static ObjectNode request(String id) {
        return JsonUtil.mapper().createObjectNode().put("id", id);
    }

    private static String joined(List<String> parts, String separator) {
        return parts.stream().limit(MAX_LISTED).collect(Collectors.joining(separator))
                + (parts.size() > MAX_LISTED ? " and more" : "");
    }
}
