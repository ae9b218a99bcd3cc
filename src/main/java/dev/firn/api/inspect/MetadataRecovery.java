package dev.firn.api.inspect;

import dev.firn.api.inspect.MetadataFolder.Version;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.catalog.TableCatalog;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;

/** Finds the newest metadata file of a table from which its rows can be read, if that is not the one in the catalog. */
record MetadataRecovery(TableName name, MetadataFolder folder, String named, MemoryBudget budget) {
    /** For a table whose own metadata file is missing or damaged. */
    static Optional<Verification.Recovery> ofUnreadable(
            TableName name, TableCatalog.Pointer pointer, MemoryBudget budget) {
        MetadataFolder folder = MetadataFolder.of(pointer.metadataLocation(), pointer.io());
        return folder.soleUuid()
                .flatMap(uuid ->
                        new MetadataRecovery(name, folder, pointer.metadataLocation(), budget).find(uuid, true));
    }

    /** An earlier file is offered only if the rows of this metadata cannot be read. */
    static Optional<Verification.Recovery> of(
            TableName name, TableMetadata table, boolean isReadable, FileIO io, MemoryBudget budget) {
        String named = table.metadataFileLocation();
        return new MetadataRecovery(name, MetadataFolder.of(named, io), named, budget)
                .find(String.valueOf(table.uuid()), !isReadable);
    }

    private Optional<Verification.Recovery> find(String uuid, boolean mayBeEarlier) {
        long own = folder.number(named).orElse(Long.MAX_VALUE);
        // Another file with the catalog's own number is from a commit that lost.
        List<Version> versions = folder.newest(number -> number > own || (mayBeEarlier && number < own));
        return versions.stream()
                .filter(version -> folder.read(version.location())
                        .filter(table -> uuid.equals(String.valueOf(table.uuid())))
                        .filter(table -> SnapshotCheck.hasIntactSnapshot(table, folder.io(), budget))
                        .isPresent())
                .findFirst()
                .map(found -> new Verification.Recovery(found.location(), remedy(found, own, versions)));
    }

    private String remedy(Version found, long own, List<Version> versions) {
        String effect;
        if (found.number() < own) {
            effect = "Commits after that file are lost.";
        } else if (found.number() == own + 1) {
            effect = "That file is one commit later than the catalog's. If the table is intact and the catalog was not"
                    + " restored by itself, that commit never finished, and there is nothing to do.";
        } else {
            effect = "That file is later than the catalog's, as after a restore of the catalog. Do it before the table"
                    + " takes more records.";
        }
        String remedy =
                "POST /v1/tables/%s/restore with {\"metadata\": \"%s\"}. %s".formatted(name, found.location(), effect);
        List<String> others = versions.stream()
                .filter(version -> version.number() == found.number() && !version.equals(found))
                .map(Version::location)
                .toList();
        return others.isEmpty()
                ? remedy
                : remedy + " Only one file of a number was ever committed, so first compare it with "
                        + String.join(", ", others);
    }
}
