package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;

/** Collects a {@link Report} while tasks run, one after another. */
public final class ReportBuilder {
    /** The plain totals of a report. */
    public enum Count {
        ROWS_EXPIRED,
        DEAD_LETTERS_EXPIRED,
        SNAPSHOTS_EXPIRED,
        FILES_FREED,
        FILES_DELETED,
        ORPHANS_DELETED
    }

    private final Map<Count, Long> counts = new EnumMap<>(Count.class);
    private final Set<String> skipped = new LinkedHashSet<>();
    private Report.Compacted compacted = Report.Compacted.NOTHING;
    private Report.Rewritten manifests = Report.Rewritten.NONE;
    private @Nullable RuntimeException unresolved;

    public void add(Count count, long amount) {
        counts.merge(count, amount, Long::sum);
    }

    public long total(Count count) {
        return counts.getOrDefault(count, 0L);
    }

    public void compacted(List<DataFile> replaced, List<DataFile> written) {
        compacted = compacted.plus(replaced, written);
    }

    public void rewroteManifests(Report.Rewritten step) {
        manifests = manifests.followedBy(step);
    }

    public void skipped(String why) {
        skipped.add(why);
    }

    /** Keeps the table failing although the running step ends well, as the step has only worked around this failure. */
    public void stillFailing(RuntimeException failure) {
        unresolved = failure;
    }

    /** What the last step gave to {@link #stillFailing}, which is then forgotten. */
    public Optional<RuntimeException> takeUnresolved() {
        Optional<RuntimeException> taken = Optional.ofNullable(unresolved);
        unresolved = null;
        return taken;
    }

    public Report toReport(TableName table) {
        return new Report(
                table.toString(),
                compacted,
                manifests,
                total(Count.ROWS_EXPIRED),
                total(Count.DEAD_LETTERS_EXPIRED),
                Math.toIntExact(total(Count.SNAPSHOTS_EXPIRED)),
                total(Count.FILES_FREED),
                total(Count.FILES_DELETED),
                total(Count.ORPHANS_DELETED),
                List.copyOf(skipped));
    }
}
