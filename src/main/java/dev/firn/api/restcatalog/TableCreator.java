package dev.firn.api.restcatalog;

import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.TableLocationIndex;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.table.catalog.TableCatalog;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.BaseTransaction;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.MetadataUpdate;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CleanableFailure;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Creates tables for engines: at once, or staged and then committed with their first rows, as CREATE TABLE AS does. */
@Component
final class TableCreator {
    private final Catalog catalog;
    private final DurabilityService durability;
    private final NewTableLocations locations;

    TableCreator(
            Catalog catalog,
            TableCatalog store,
            DurabilityService durability,
            MaintenanceSettings maintenance,
            Ticker ticker) {
        this.catalog = catalog;
        this.durability = durability;
        this.locations = new NewTableLocations(new TableLocationIndex(store, maintenance, ticker));
    }

    /**
     * Creates the table and returns its metadata. For a staged creation it stores nothing, and only returns the
     * metadata.
     */
    TableMetadata create(TableName name, CreateTableRequest request) {
        Map<String, String> properties = EngineProperties.withoutConnection(request.properties());
        EngineProperties.checkNew(properties);
        TableMetadata wanted;
        try {
            wanted = TableMetadata.newTableMetadata(
                    request.schema(),
                    Objects.requireNonNullElse(request.spec(), PartitionSpec.unpartitioned()),
                    Objects.requireNonNullElse(request.writeOrder(), SortOrder.unsorted()),
                    "unchosen",
                    properties);
        } catch (RuntimeException e) {
            throw new InvalidRequestException("Invalid table: " + Futures.describe(e), e);
        }
        EngineProperties.requireUsable(null, wanted);
        String location = location(name, request.location(), wanted);
        if (request.stageCreate()) {
            return wanted.updateLocation(location);
        }
        Table table = definition(name, wanted).withLocation(location).create();
        name.warnOfCapitals();
        return ((HasTableOperations) table).operations().current();
    }

    /** Commits a staged creation. */
    void commit(TableName name, List<MetadataUpdate> updates) {
        TableMetadata wanted = EngineUpdates.create(updates);
        String location = location(name, wanted.location(), wanted);
        locations.requireUnused(wanted.uuid());
        BaseTransaction staged = (BaseTransaction)
                definition(name, wanted).withLocation(location).createTransaction();
        new EngineFiles(null, wanted, staged.table().io(), durability).accept(updates);
        // Add the properties that come from the catalog's table-default and table-override settings.
        TableMetadata table = TableMetadata.buildFrom(wanted)
                .setProperties(staged.table().properties())
                .build();
        try {
            staged.underlyingOps().commit(null, table);
        } catch (AlreadyExistsException | CommitFailedException e) {
            // The conflict may be with this very commit, if the catalog's client sent it twice. Check that before
            // reporting it, as the engine deletes its files after a conflict.
            if (!isThere(name, table)) {
                throw e;
            }
        } catch (RuntimeException e) {
            throw e instanceof CleanableFailure ? e : new CommitStateUnknownException(e);
        }
        name.warnOfCapitals();
    }

    private boolean isThere(TableName name, TableMetadata table) {
        try {
            return catalog.loadTable(name.identifier()).uuid().toString().equals(table.uuid());
        } catch (RuntimeException e) {
            throw new CommitStateUnknownException(e);
        }
    }

    private String location(TableName name, @Nullable String wanted, TableMetadata table) {
        name.requireCreatable();
        String ofNamespace = catalog instanceof SupportsNamespaces namespaces
                ? namespaces
                        .loadNamespaceMetadata(name.identifier().namespace())
                        .get("location")
                : null;
        // This writes nothing, and fails if the table exists.
        Table usual = definition(name, table).createTransaction().table();
        return wanted == null || wanted.isEmpty()
                ? locations.choose(usual.location(), usual.io())
                : locations.check(name, wanted, usual.location(), ofNamespace, usual.io());
    }

    /**
     * A builder for the table with its first schema, partition spec and sort order. A REST catalog behind Firn stages
     * that state, and the commit then repeats it and applies the later changes.
     */
    private Catalog.TableBuilder definition(TableName name, TableMetadata table) {
        Schema first = table.schemas().get(0);
        return catalog.buildTable(name.identifier(), first)
                .withPartitionSpec(table.specs().get(0))
                .withSortOrder(table.sortOrders().get(0))
                .withProperties(table.properties())
                .withProperty(TableProperties.FORMAT_VERSION, Integer.toString(table.formatVersion()));
    }
}
