package dev.firn.api.restcatalog;

import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.iceberg.MetadataUpdate;
import org.apache.iceberg.RetryableValidationException;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;

/** Applies an engine's updates to a table's metadata, unless they would reach beyond the table or into Firn's state. */
final class EngineUpdates {
    private static final int MAX_FORMAT_VERSION = 3;
    private static final String FIRN_PREFIX = "firn.";

    private EngineUpdates() {}

    /**
     * The metadata of a table that exists, after the updates.
     *
     * @throws CommitFailedException if they were made for an earlier state of the table
     */
    static TableMetadata apply(TableMetadata base, List<MetadataUpdate> updates) {
        long sequence = base.lastSequenceNumber();
        for (MetadataUpdate update : updates) {
            // Iceberg's own check lets a snapshot without a parent lower the table's sequence number, so check that
            // here.
            if (base.formatVersion() > 1
                    && update instanceof MetadataUpdate.AddSnapshot add
                    && add.snapshot().sequenceNumber() <= sequence) {
                throw new CommitFailedException(
                        "Cannot add a snapshot with sequence number %s, as the table is at %s: load it again",
                        add.snapshot().sequenceNumber(), sequence);
            }
        }
        TableMetadata next = build(() -> TableMetadata.buildFrom(base), updates);
        if (!base.location().equals(next.location()) || !Objects.equals(base.uuid(), next.uuid())) {
            throw new InvalidRequestException("Cannot change a table's location or UUID: create another table");
        }
        EngineProperties.checkChange(base.properties(), next.properties());
        EngineProperties.requireUsable(base, next);
        return next;
    }

    /** The metadata of a table that the updates create. Its location is yet to be checked. */
    static TableMetadata create(List<MetadataUpdate> sent) {
        List<MetadataUpdate> updates = sent.stream()
                .map(update -> update instanceof MetadataUpdate.SetProperties set
                        ? new MetadataUpdate.SetProperties(EngineProperties.withoutConnection(set.updated()))
                        : update)
                .toList();
        // A builder cannot go back from its default to an earlier format version.
        Optional<Integer> version = updates.stream()
                .filter(MetadataUpdate.UpgradeFormatVersion.class::isInstance)
                .map(update -> ((MetadataUpdate.UpgradeFormatVersion) update).formatVersion())
                .findFirst();
        TableMetadata table = build(
                () -> version.map(TableMetadata::buildFromEmpty).orElseGet(TableMetadata::buildFromEmpty), updates);
        if (table == null || table.location() == null) {
            throw new InvalidRequestException("Cannot create a table without a location: stage its creation first");
        }
        EngineProperties.checkChange(Map.of(), table.properties());
        EngineProperties.requireUsable(null, table);
        return table;
    }

    private static TableMetadata build(Supplier<TableMetadata.Builder> start, List<MetadataUpdate> updates) {
        updates.forEach(EngineUpdates::check);
        try {
            TableMetadata.Builder builder = start.get();
            updates.forEach(update -> update.applyTo(builder));
            return builder.build();
        } catch (RetryableValidationException e) {
            throw new CommitFailedException(e, "%s", e.getMessage());
        } catch (RuntimeException e) {
            // The builder does no I/O, so any failure is the request's fault. Iceberg throws many kinds of exception
            // for an id that does not exist.
            throw new InvalidRequestException("Invalid updates: " + Futures.describe(e), e);
        }
    }

    private static void check(MetadataUpdate update) {
        if (update instanceof MetadataUpdate.SetProperties set) {
            EngineProperties.requireVisible(set.updated().keySet());
        } else if (update instanceof MetadataUpdate.RemoveProperties remove) {
            EngineProperties.requireVisible(remove.removed());
        } else if (update instanceof MetadataUpdate.AddSnapshot add) {
            check(add.snapshot());
        } else if (update instanceof MetadataUpdate.UpgradeFormatVersion upgrade
                && (upgrade.formatVersion() < 1 || upgrade.formatVersion() > MAX_FORMAT_VERSION)) {
            throw new InvalidRequestException(
                    "Invalid format version %d: use 1 to %d".formatted(upgrade.formatVersion(), MAX_FORMAT_VERSION));
        } else if (update instanceof MetadataUpdate.AddEncryptionKey
                || update instanceof MetadataUpdate.RemoveEncryptionKey) {
            throw new InvalidRequestException("Cannot change encryption keys here: use the catalog behind Firn");
        }
    }

    private static void check(Snapshot snapshot) {
        if (snapshot.manifestListLocation() == null) {
            throw new InvalidRequestException("Cannot add a snapshot without a manifest list: write one");
        }
        // Engines may not set Firn's own summary entries. Firn recognises rollbacks by them, and expiry does not read
        // the snapshots that have them.
        for (String key : Objects.requireNonNullElse(snapshot.summary(), Map.<String, String>of())
                .keySet()) {
            if (key.startsWith(FIRN_PREFIX)) {
                throw new InvalidRequestException(
                        "Cannot put \"%s\" in a snapshot's summary, where names that start with %s are Firn's own: leave it out"
                                .formatted(Excerpts.of(key), FIRN_PREFIX));
            }
        }
    }
}
