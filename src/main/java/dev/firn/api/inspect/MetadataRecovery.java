package dev.firn.api.inspect;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.io.Listings;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SupportsPrefixOperations;

/** Finds the newest metadata file before a damaged one from which the table can be read whole. */
final class MetadataRecovery {
    private static final Pattern VERSIONED = Pattern.compile("v?(\\d{1,18})[-.][^/]*metadata\\.json(\\.gz)?");
    private static final int MAX_TRIED = 100;

    private record Version(String location, long number, long writtenMillis) {}

    private MetadataRecovery() {}

    static Optional<Verification.Recovery> find(TableName name, String damaged, FileIO io, MemoryBudget budget) {
        if (!(io instanceof SupportsPrefixOperations)) {
            return Optional.empty();
        }
        String folder = damaged.substring(0, damaged.lastIndexOf('/') + 1);
        // A file of the damaged one's number or above is from a commit that lost or never finished.
        long limit = number(damaged.substring(folder.length())).orElse(Long.MAX_VALUE);
        List<Version> versions = new ArrayList<>();
        // Of two with one number, the one written first is the likelier to have won.
        Comparator<Version> bestFirst =
                Comparator.comparingLong(Version::number).reversed().thenComparingLong(Version::writtenMillis);
        Listings.forEach(
                io,
                folder,
                file -> number(file.location().substring(file.location().lastIndexOf('/') + 1))
                        .filter(number -> number < limit)
                        .ifPresent(number -> {
                            versions.add(new Version(file.location(), number, file.createdAtMillis()));
                            versions.sort(bestFirst);
                            if (versions.size() > MAX_TRIED) {
                                versions.remove(MAX_TRIED);
                            }
                        }));
        return versions.stream()
                .filter(version -> isIntact(version.location(), io, budget))
                .findFirst()
                .map(found -> new Verification.Recovery(found.location(), remedy(name, damaged, found, versions)));
    }

    private static String remedy(TableName name, String damaged, Version found, List<Version> versions) {
        String remedy =
                ("Stop the table's writers, then copy %s over %s; or drop %s from the catalog without purging it"
                                + " and register it again from the first file. Commits after that file are lost."
                                + " Then verify again, as it may name side files that are gone.")
                        .formatted(found.location(), damaged, name);
        List<String> others = versions.stream()
                .filter(version -> version.number() == found.number() && !version.equals(found))
                .map(Version::location)
                .toList();
        return others.isEmpty()
                ? remedy
                : remedy + " Only one file of a number was ever committed, so first compare it with "
                        + String.join(", ", others);
    }

    private static Optional<Long> number(String fileName) {
        Matcher name = VERSIONED.matcher(fileName);
        return name.matches() ? Optional.of(Long.parseLong(name.group(1))) : Optional.empty();
    }

    private static boolean isIntact(String location, FileIO io, MemoryBudget budget) {
        CheckedFileIO checked = new CheckedFileIO(io);
        try {
            return SnapshotCheck.hasIntactSnapshot(TableMetadataParser.read(checked, location), checked, budget);
        } catch (RuntimeException e) {
            checked.requireNoReadError();
            return false;
        }
    }
}
