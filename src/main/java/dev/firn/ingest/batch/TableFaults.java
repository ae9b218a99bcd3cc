package dev.firn.ingest.batch;

import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.storage.io.Failures;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatuses;
import java.util.concurrent.CancellationException;
import java.util.concurrent.RejectedExecutionException;
import org.apache.iceberg.exceptions.ValidationException;

/** Tells a table's status of the failures that are the table's, and not those of a batch, its sender or this replica's load. */
public final class TableFaults {
    private TableFaults() {}

    public static void batchFailed(TableStatuses statuses, TableName table, Activity activity, Throwable failure) {
        if (isOfTable(activity, failure)) {
            statuses.failed(table, activity, failure);
        }
    }

    private static boolean isOfTable(Activity activity, Throwable failure) {
        // These refusals are permanent too, but their cause is the table or its catalog.
        if (failure instanceof ValidationException
                || (failure instanceof CatalogRefusalException && activity.equals(Activity.COMMITS))) {
            return true;
        }
        return !(PartlyStoredException.isPermanent(failure)
                || failure instanceof InvalidDeclarationException
                || failure instanceof IncompatibleDeclarationException
                || failure instanceof TablePausedException
                || failure instanceof BudgetFullException
                || failure instanceof CancellationException
                || failure instanceof RejectedExecutionException);
    }

    public static void declarationFailed(TableStatuses statuses, TableName table, RuntimeException failure) {
        if (!(failure instanceof ValidationException) && Failures.isOperational(failure)) {
            batchFailed(statuses, table, Activity.CHANGES, failure);
        }
    }

    /** A batch that is stored shows that the whole way into the table works. */
    public static void batchStored(TableStatuses statuses, TableName table) {
        statuses.succeeded(table, Activity.CHANGES);
        statuses.succeeded(table, Activity.COMMITS);
    }
}
