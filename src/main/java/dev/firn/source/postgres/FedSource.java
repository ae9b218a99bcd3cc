package dev.firn.source.postgres;

import dev.firn.model.table.TableName;
import org.jspecify.annotations.Nullable;

/**
 * One of a route's tables, and the source table that feeds it.
 *
 * @param oid the source table's, also once that is gone
 * @param label the source table's name
 * @param source null if it was dropped or renamed, or no longer matches the route
 */
record FedSource(
        TableName table,
        Role role,
        long oid,
        String label,
        @Nullable CatalogTable source) {
    enum Role {
        MIRROR,
        CHANGES
    }

    static FedSource of(TableName table, Role role, CatalogTable source) {
        return new FedSource(table, role, source.layout().oid(), source.layout().label(), source);
    }

    FedSource withoutSource() {
        return new FedSource(table, role, oid, label, null);
    }

    /** What the status says once the source table is gone. */
    String goneReason() {
        return ("Cannot find %s among the route's tables any more: it was dropped or renamed. %s keeps its last rows."
                        + " To end this notice, drop that table, or keep it as a plain one with POST /v1/tables/%2$s/resync")
                .formatted(label, table);
    }
}
