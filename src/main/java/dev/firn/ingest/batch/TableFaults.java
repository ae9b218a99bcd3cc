package dev.firn.ingest.batch;

import dev.firn.model.table.TableName;
import dev.firn.storage.io.Failures;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatuses;
import org.apache.iceberg.exceptions.ValidationException;

/** Reports failures to a table's status, unless their cause is the batch, its sender or this replica's load. */
public final class TableFaults {
    private TableFaults() {}

    public static void batchFailed(
            TableStatuses statuses, TableName table, Activity activity, Outcome.Failure failure) {
        if (isOfTable(activity, failure)) {
            statuses.failed(table, activity, failure.error());
        }
    }

    private static boolean isOfTable(Activity activity, Outcome.Failure failure) {
        if (failure.is(Outcome.Reason.REFUSED)) {
            // A catalog may refuse one new column or table, and still take every commit of rows.
            return activity.equals(Activity.COMMITS) || !(failure.error() instanceof CatalogRefusalException);
        }
        return failure instanceof Outcome.Unknown || failure.is(Outcome.Reason.FAILED);
    }

    public static void declarationFailed(TableStatuses statuses, TableName table, RuntimeException failure) {
        if (!(failure instanceof ValidationException) && Failures.isOperational(failure)) {
            batchFailed(statuses, table, Activity.CHANGES, Outcome.of(failure));
        }
    }

    /** A batch that is stored shows that the whole way into the table works. */
    public static void batchStored(TableStatuses statuses, TableName table) {
        statuses.succeeded(table, Activity.CHANGES);
        statuses.succeeded(table, Activity.COMMITS);
    }
}
