package dev.firn.api.restcatalog;

import dev.firn.ingest.journal.Journal;
import dev.firn.maintenance.drop.TableDropper;
import dev.firn.model.table.TableName;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.MetadataSize;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterOwnership;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.UpdateRequirement;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.UpdateNamespacePropertiesRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.CreateNamespaceResponse;
import org.apache.iceberg.rest.responses.UpdateNamespacePropertiesResponse;
import org.springframework.stereotype.Component;

/** Makes the changes that engines ask for, once their rights are checked. Each is durable when its method returns. */
@Component
final class CatalogWriter {
    private final Catalog catalog;
    private final OpenTables tables;
    private final TableCreator creator;
    private final TableDropper dropper;
    private final DeadLetterOwnership deadLetters;
    private final DurabilityService durability;
    private final ImportCheck imports;
    private final Journal journal;

    CatalogWriter(
            Catalog catalog,
            OpenTables tables,
            TableCreator creator,
            TableDropper dropper,
            DeadLetterOwnership deadLetters,
            DurabilityService durability,
            ImportCheck imports,
            Journal journal) {
        this.catalog = catalog;
        this.tables = tables;
        this.creator = creator;
        this.dropper = dropper;
        this.deadLetters = deadLetters;
        this.durability = durability;
        this.imports = imports;
        this.journal = journal;
    }

    CreateNamespaceResponse createNamespace(CreateNamespaceRequest request) {
        // The folder of a nested namespace would be that of a table.
        new TableName(request.namespace().toString(), "table").requireCreatable();
        EngineProperties.checkNew(request.properties());
        namespaces().createNamespace(request.namespace(), request.properties());
        return CreateNamespaceResponse.builder()
                .withNamespace(request.namespace())
                .setProperties(request.properties())
                .build();
    }

    UpdateNamespacePropertiesResponse updateNamespace(Namespace namespace, UpdateNamespacePropertiesRequest request) {
        EngineProperties.checkNew(request.updates());
        EngineProperties.requireVisible(request.removals());
        EngineProperties.checkChange(
                request.removals().stream().distinct().collect(Collectors.toMap(key -> key, key -> "")), Map.of());
        return CatalogHandlers.updateNamespaceProperties(namespaces(), namespace, request);
    }

    void dropNamespace(Namespace namespace) {
        CatalogHandlers.dropNamespace(namespaces(), namespace);
    }

    TableMetadata createTable(TableName name, CreateTableRequest request) {
        return creator.create(name, request);
    }

    /**
     * Commits in the loop that ingest commits in, and returns the table as it is afterwards.
     *
     * @throws CommitFailedException if a requirement does not hold
     * @throws CommitStateUnknownException if the commit may have landed. After any other failure it has not
     */
    TableMetadata commit(TableName name, UpdateTableRequest request) {
        if (request.requirements().stream().anyMatch(UpdateRequirement.AssertTableDoesNotExist.class::isInstance)) {
            creator.commit(name, request.updates());
        } else {
            // A commit that builds on a snapshot goes ahead of the journal. A round would replace that snapshot, so on
            // a
            // busy table the engine would lose every time.
            if (request.requirements().stream().noneMatch(UpdateRequirement.AssertRefSnapshotID.class::isInstance)) {
                journal.flushForChange(name);
            }
            tables.get(name).commit(attempt -> stage(request, attempt));
        }
        try {
            // If this was a rollback, Firn's record of it follows now. Later, it would make the engine's next commit
            // lose.
            return tables.get(name).commit(CommitAttempt::base);
        } catch (RuntimeException e) {
            // After a 404 the engine would delete the files of a table that was only renamed.
            throw new CommitStateUnknownException(e);
        }
    }

    void renameTable(TableName from, TableName to) {
        journal.flushForChange(from);
        deadLetters.rename(from.requireWritable(), to.requireCreatable());
        to.warnOfCapitals();
    }

    void dropTable(TableName name, boolean purge) {
        dropper.drop(name, purge);
    }

    private boolean stage(UpdateTableRequest request, CommitAttempt attempt) {
        TableMetadata base = attempt.staged();
        request.requirements().forEach(requirement -> requirement.validate(base));
        TableMetadata next = EngineUpdates.apply(base, request.updates());
        MetadataSize.requireRoomForProperties(attempt.table().name(), base, next);
        new EngineFiles(base, next, attempt.io(), durability).accept(request.updates());
        imports.check(base, next, request.updates(), attempt.io());
        ((HasTableOperations) attempt.table()).operations().commit(base, next);
        return true;
    }

    private SupportsNamespaces namespaces() {
        if (catalog instanceof SupportsNamespaces namespaces) {
            return namespaces;
        }
        throw new UnsupportedOperationException("Cannot change namespaces, which this catalog lacks");
    }
}
