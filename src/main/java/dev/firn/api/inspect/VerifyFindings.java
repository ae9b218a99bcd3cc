package dev.firn.api.inspect;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatus;
import java.time.Clock;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Keeps a table failing from a verify that finds damage until one passes. A damaged table may take no commit, so the finding is
 * kept in the catalog's {@linkplain CatalogNotes notes}, where every replica reads it.
 */
@Component
public final class VerifyFindings {
    private static final Logger LOG = LoggerFactory.getLogger(VerifyFindings.class);
    private static final Activity VERIFY = new Activity("Verify");
    private static final String PREFIX = "damaged.";
    private static final int VERSION = 1;

    /**
     * The stored form. It names no table and no file, as whoever may list the catalog's namespaces may read the notes.
     *
     * @param uuid of the table, or null if its metadata could not be read
     */
    private record Finding(int version, @Nullable String uuid, long damagedFiles, long sinceMillis) {}

    /** The findings at one moment. */
    public static final class Current {
        private final Map<String, Finding> byKey;

        private Current(Map<String, Finding> byKey) {
            this.byKey = byKey;
        }

        /** {@code uuid} is that of the table which has this name now, if it is known. A former table's finding does not count. */
        TableStatus statusOf(TableName name, @Nullable String uuid) {
            return find(name, uuid)
                    .map(finding -> VERIFY.failing(
                            "Found %d missing or damaged %s. Verify the table to see which, put %s back from a backup or restore the table, and verify it again"
                                    .formatted(
                                            finding.damagedFiles(),
                                            finding.damagedFiles() == 1 ? "file" : "files",
                                            finding.damagedFiles() == 1 ? "it" : "them"),
                            Instant.ofEpochMilli(finding.sinceMillis())))
                    .orElse(TableStatus.OK);
        }

        private Optional<Finding> find(TableName name, @Nullable String uuid) {
            return Optional.ofNullable(byKey.isEmpty() ? null : byKey.get(keyOf(name)))
                    .filter(finding -> uuid == null || finding.uuid() == null || uuid.equals(finding.uuid()));
        }
    }

    private final TableCatalog catalog;
    private final Clock clock;
    // What the catalog has not taken. Only this replica shows these, and only until it stops.
    private final Map<String, Finding> unstored = new ConcurrentHashMap<>();

    public VerifyFindings(OpenTables tables, TableCatalog catalog, Clock clock) {
        this.catalog = catalog;
        this.clock = clock;
        tables.onEvict(this::dropped);
    }

    /** Asks the catalog. It throws if that cannot be reached. */
    public Current read() {
        Map<String, Finding> findings = new HashMap<>();
        catalog.notes().startingWith(PREFIX).forEach((key, note) -> {
            JsonNode stored = JsonMapper.shared().readTree(note);
            if (stored.path("version").asInt() == VERSION) {
                findings.put(key, JsonMapper.shared().treeToValue(stored, Finding.class));
            }
        });
        findings.putAll(unstored);
        return new Current(findings);
    }

    /** Makes the table failing, or ends that, as this verification says. */
    public void record(TableName name, Verification found) {
        if (found.intact()) {
            forget(name);
            return;
        }
        String uuid = uuidOf(name);
        long sinceMillis = read().find(name, uuid).map(Finding::sinceMillis).orElse(clock.millis());
        Finding finding = new Finding(VERSION, uuid, found.damagedFiles(), sinceMillis);
        try {
            catalog.notes().set(keyOf(name), JsonMapper.shared().writeValueAsString(finding));
            unstored.remove(keyOf(name));
        } catch (RuntimeException e) {
            unstored.put(keyOf(name), finding);
            LOG.warn(
                    "Cannot note in the catalog that {} is damaged, so only this replica shows it: let Firn create the namespace _firn and set its properties ({})",
                    name,
                    Futures.describe(e));
        }
    }

    private void dropped(TableName name) {
        try {
            forget(name);
        } catch (RuntimeException e) {
            LOG.debug("Cannot remove what verify has found in {}, which is gone", name, e);
        }
    }

    private void forget(TableName name) {
        unstored.remove(keyOf(name));
        if (read().find(name, null).isPresent()) {
            catalog.notes().remove(keyOf(name));
        }
    }

    private @Nullable String uuidOf(TableName name) {
        try {
            return catalog.open(name).map(table -> table.current().uuid()).orElse(null);
        } catch (RuntimeException e) {
            return null;
        }
    }

    private static String keyOf(TableName name) {
        return PREFIX + DigestUtils.sha256Hex(name.toString()).substring(0, 32);
    }
}
