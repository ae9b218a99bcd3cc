package dev.firn.api.inspect;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.table.commit.StateProperties;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.JsonUtil;

/**
 * What a table's metadata is to be once it is restored to one of its files. That file may name side files and old snapshots
 * which later commits have deleted, and no commit would succeed until those were taken out.
 *
 * @param lostSideFiles those that were taken out
 */
record RestoredMetadata(TableMetadata metadata, List<String> lostSideFiles) {
    // State that belongs to the file's own schema and snapshots, and the offsets from which Kafka routes are to read
    // again.
    private static final Pattern OWN_STATE = Pattern.compile(
            Pattern.quote(FirnTableProperties.STATE_PREFIX)
                    + "(conversion|converted|inferred-columns|not-widened|source|keys|freed|routed\\..*|position\\.kafka\\..*)");
    private static final List<String> COUNTERS =
            List.of("last-sequence-number", "last-column-id", "last-partition-id", "next-row-id");

    /** The metadata is {@code chosen} itself if nothing has to change. */
    static RestoredMetadata of(TableMetadata chosen, Optional<TableMetadata> current, FileIO io) {
        TableMetadata base = chosen;
        Map<String, String> properties = new HashMap<>(chosen.properties());
        if (current.filter(table -> descendsFrom(table, chosen)).isPresent()) {
            // The present side files have all that the chosen file's had. With them and the present number of commits,
            // the next commit finds an ordinary rollback, and voids the keys, versions and dead letters that came
            // later.
            properties.keySet().removeIf(RestoredMetadata::isCarriedOver);
            current.get().properties().forEach((key, value) -> {
                if (isCarriedOver(key)) {
                    properties.put(key, value);
                }
            });
            base = withCountersOf(current.get(), chosen);
        }
        List<String> lost = new ArrayList<>();
        properties.replaceAll((key, value) ->
                key.startsWith(FirnTableProperties.STATE_PREFIX) && value.contains(StateProperties.SIDE_FILE_PREFIX)
                        ? withoutMissing(value, io, lost)
                        : value);
        List<Snapshot> expired = base.snapshots().stream()
                .filter(snapshot -> snapshot.manifestListLocation() != null
                        && !io.newInputFile(snapshot.manifestListLocation()).exists())
                .toList();
        if (expired.isEmpty() && properties.equals(chosen.properties())) {
            return new RestoredMetadata(chosen, lost);
        }
        return new RestoredMetadata(
                TableMetadata.buildFrom(base)
                        .removeSnapshots(expired)
                        .removeProperties(chosen.properties().keySet().stream()
                                .filter(key -> !properties.containsKey(key))
                                .collect(Collectors.toSet()))
                        .setProperties(properties)
                        .build(),
                lost);
    }

    private static boolean isCarriedOver(String key) {
        return key.startsWith(FirnTableProperties.STATE_PREFIX)
                && !OWN_STATE.matcher(key).matches();
    }

    private static boolean descendsFrom(TableMetadata later, TableMetadata earlier) {
        Snapshot snapshot = earlier.currentSnapshot();
        return StateProperties.number(later, StateProperties.COMMIT)
                        >= StateProperties.number(earlier, StateProperties.COMMIT)
                && (snapshot == null
                        || later.snapshot(snapshot.snapshotId()) != null
                        || later.previousFiles().stream()
                                .anyMatch(file -> file.file().equals(earlier.metadataFileLocation())));
    }

    /** No number is given out twice, since key logs go by sequence numbers, and the journal by field ids. */
    private static TableMetadata withCountersOf(TableMetadata later, TableMetadata earlier) {
        JsonNode highest = JsonUtil.parse(TableMetadataParser.toJson(later), node -> node);
        ObjectNode json = JsonUtil.parse(TableMetadataParser.toJson(earlier), ObjectNode.class::cast);
        COUNTERS.stream()
                .filter(json::has)
                .forEach(counter -> json.put(
                        counter,
                        Math.max(
                                json.get(counter).asLong(),
                                highest.path(counter).asLong())));
        // Parsed from text, so that each number has the type that the parser expects.
        return TableMetadataParser.fromJson(earlier.metadataFileLocation(), json.toString());
    }

    private static String withoutMissing(String list, FileIO io, List<String> lost) {
        ArrayNode kept = JsonUtil.mapper().createArrayNode();
        JsonNode entries = JsonUtil.parse(list, node -> node);
        for (JsonNode entry : entries) {
            if (entry.has("path")
                    && !io.newInputFile(entry.get("path").asText()).exists()) {
                lost.add(entry.get("path").asText());
            } else {
                kept.add(entry);
            }
        }
        return kept.size() == entries.size() ? list : kept.toString();
    }
}
