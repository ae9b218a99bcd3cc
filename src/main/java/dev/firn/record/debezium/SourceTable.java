package dev.firn.record.debezium;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.firn.model.schema.ColumnNames;
import dev.firn.model.table.FirnTableProperties;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.util.JsonUtil;

/**
 * What a mirror knows of its source table, as the mirror's properties hold it. Immutable.
 *
 * @param schema the newest one that events have shown
 * @param since the position of the first event that showed it. An event from before is late, and changes no column
 * @param start events from before it are passed over, as a new snapshot replaces them
 * @param decisions the owner's answers to stops, until their events have come again
 */
public record SourceTable(
        int version,
        Phase phase,
        SourceSchema schema,
        SourcePosition since,
        History history,
        SourcePosition start,
        List<Decision> decisions) {
    private static final int VERSION = 1;
    private static final String INVALID = "Invalid table property %s: restore it from an earlier metadata file (%s)";
    private static final int MAX_DECISIONS = 8;

    /** That of a table which has had no change event. */
    public static final SourceTable UNKNOWN = new SourceTable(
            VERSION,
            Phase.FOLLOWING,
            SourceSchema.UNKNOWN,
            SourcePosition.UNKNOWN,
            History.NONE,
            SourcePosition.UNKNOWN,
            List.of());

    /** What the mirror is doing. Tables store these names. */
    public enum Phase {
        FOLLOWING,
        /** Its files are being rewritten for the newest schema, and it takes no batch meanwhile. */
        REWRITING,
        /** It has been emptied, and takes on the columns and the key of the next event. */
        RESTARTING
    }

    /**
     * How late events are brought up to the newest schema. All names are folded, but for the new ones of {@code renamed}.
     *
     * @param formerSchemas the fingerprints of earlier schemas that need nothing more, oldest first
     * @param gone the columns that the source has dropped, oldest first
     * @param renamed the present name for each former one
     * @param added for each column that the source has added, the value of the rows from before it, as JSON
     * @param addedAgain for each name that a dropped column has had and that is in use again, from when on its values count
     * @param first the position of the first event that the mirror got
     * @param addedAt for each column that this event lacked, the position of the first that had it
     */
    public record History(
            List<String> formerSchemas,
            List<String> gone,
            Map<String, String> renamed,
            Map<String, String> added,
            Map<String, SourcePosition> addedAgain,
            SourcePosition first,
            Map<String, SourcePosition> addedAt) {
        /** In {@code added}, for a column in which the earlier rows are null. */
        public static final String NULL = "null";

        public static final History NONE = startingAt(SourcePosition.UNKNOWN, List.of());

        /** That of a mirror whose first event has this position. */
        public static History startingAt(SourcePosition first, List<String> gone) {
            return new History(List.of(), gone, Map.of(), Map.of(), Map.of(), first, Map.of());
        }

        /** Whether a column of the newest schema had already appeared in an event from before this position. */
        public boolean hadBefore(String column, SourcePosition position) {
            return addedAt.getOrDefault(column, first).precedes(position);
        }

        /** Those of {@code added} that are not null. */
        public Map<String, String> values() {
            Map<String, String> values = new TreeMap<>(added);
            values.values().removeIf(NULL::equals);
            return values;
        }

        /**
         * The columns that the source dropped and then added again after this position. An event at the position holds
         * values of the dropped column under such a name.
         */
        Set<String> staleAt(SourcePosition position) {
            return addedAgain.isEmpty()
                    ? Set.of()
                    : addedAgain.entrySet().stream()
                            .filter(column -> position.precedes(column.getValue()))
                            .map(Map.Entry::getKey)
                            .collect(Collectors.toSet());
        }

        /**
         * The renames that apply to an earlier schema. A schema that has both the former and the present name is
         * ambiguous. If the former name has since been given to a new column, the rename is taken to have happened
         * already. Otherwise the present name belonged to a column that has since been dropped, and the rename applies.
         */
        public Map<String, String> renamesOf(SourceSchema earlier) {
            Map<String, SourceColumn> columns = SchemaChange.byName(earlier);
            return renamed.entrySet().stream()
                    .filter(rename -> columns.containsKey(rename.getKey()))
                    .filter(rename -> {
                        String present = ColumnNames.fold(rename.getValue());
                        boolean isReused = added.containsKey(rename.getKey()) || gone.contains(rename.getKey());
                        return !columns.containsKey(present) || renamed.containsKey(present) || !isReused;
                    })
                    .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        }
    }

    /**
     * What a table's owner says of the change that has stopped it.
     *
     * @param id names the change
     * @param rename the new name for each folded former one
     * @param fill the value of the rows from before a new column, as JSON, by the column's folded name
     */
    public record Decision(String id, Map<String, String> rename, Map<String, String> fill) {}

    /** Reads it from a table's properties. */
    public static SourceTable of(Map<String, String> properties) {
        String text = properties.get(FirnTableProperties.SOURCE_TABLE);
        if (text == null) {
            return UNKNOWN;
        }
        try {
            JsonNode stored = JsonUtil.mapper().readTree(text).path(0);
            ValidationException.check(stored.has("version"), INVALID, FirnTableProperties.SOURCE_TABLE, "no version");
            if (stored.path("version").asInt() > VERSION) {
                // Not a permanent error: during an upgrade, another replica takes the request.
                throw new ServiceUnavailableException(
                        "Cannot read version %s of %s: upgrade this Firn",
                        stored.path("version"), FirnTableProperties.SOURCE_TABLE);
            }
            return JsonUtil.mapper().treeToValue(stored, SourceTable.class);
        } catch (JsonProcessingException e) {
            throw new ValidationException(INVALID, FirnTableProperties.SOURCE_TABLE, e.getOriginalMessage());
        }
    }

    public SourceTable with(Phase next) {
        return new SourceTable(VERSION, next, schema, since, history, start, decisions);
    }

    public SourceTable with(SourceSchema newest, SourcePosition first, History known) {
        return new SourceTable(VERSION, phase, newest, first, known, start, decisions);
    }

    /** With this decision in the place of an earlier one on the same change. */
    public SourceTable with(Decision decision) {
        List<Decision> open = new ArrayList<>(without(decision.id).decisions);
        open.add(decision);
        return new SourceTable(
                VERSION,
                phase,
                schema,
                since,
                history,
                start,
                open.subList(Math.max(0, open.size() - MAX_DECISIONS), open.size()));
    }

    /** Without the decision on this change. */
    public SourceTable without(String id) {
        List<Decision> open =
                decisions.stream().filter(decision -> !decision.id.equals(id)).toList();
        return new SourceTable(VERSION, phase, schema, since, history, start, open);
    }

    /** As it is once the mirror has been emptied. */
    public SourceTable restartedAt(SourcePosition first) {
        return new SourceTable(VERSION, Phase.RESTARTING, schema, since, history, first, List.of());
    }
}
