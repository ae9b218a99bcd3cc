package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Collects a {@link Report} while tasks run, one after another. */
final class ReportBuilder {
    final Set<String> skipped = new LinkedHashSet<>();
    Report.Compacted compacted = Report.Compacted.NOTHING;
    Report.Rewritten manifests = Report.Rewritten.NONE;
    long rowsExpired;
    long deadLettersExpired;
    int snapshotsExpired;
    long filesFreed;
    long filesDeleted;
    long orphansDeleted;

    /** An earlier failure that the running task has only worked around, and that keeps the table failing. */
    @Nullable
    RuntimeException unresolved;

    @Nullable
    RuntimeException takeUnresolved() {
        RuntimeException taken = unresolved;
        unresolved = null;
        return taken;
    }

    Report toReport(TableName table) {
        return new Report(
                table.toString(),
                compacted,
                manifests,
                rowsExpired,
                deadLettersExpired,
                snapshotsExpired,
                filesFreed,
                filesDeleted,
                orphansDeleted,
                List.copyOf(skipped));
    }
}
