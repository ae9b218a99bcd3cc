package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.io.Failures;
import dev.firn.testing.FaultyProxy;
import dev.firn.testing.Replica;
import dev.firn.testing.RestCatalogServer;
import dev.firn.testing.TestCatalog;
import dev.firn.testing.WatchedDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RestCatalogTest extends LostReplyContract {
    private final WatchedDisk disk = new WatchedDisk();

    @AutoClose
    TestCatalog backend;

    @AutoClose
    RestCatalogServer server;

    @AutoClose
    FaultyProxy proxy;

    @AutoClose
    TestCatalog store;

    @BeforeAll
    void start(@TempDir Path directory) throws IOException {
        backend = new TestCatalog(directory);
        server = new RestCatalogServer(backend.catalog());
        proxy = new FaultyProxy(server.port());
        store = new TestCatalog(
                directory, disk, 64_000, RestCatalogServer.clientProperties(proxy.port()), Ticker.SYSTEM);
    }

    @Override
    TestCatalog store() {
        return store;
    }

    @Override
    FaultyProxy proxy() {
        return proxy;
    }

    @Override
    String commitText() {
        return "add-snapshot";
    }

    @Test
    void localWarehouseIsSyncedUnderARestCatalogToo() {
        TablePointer handle = create();
        disk.drain();
        Commits.append(handle);
        assertThat(WatchedDisk.paths(disk.drain(), WatchedDisk.Kind.SYNC_FILE))
                .hasSize(2)
                .contains(LocalFileIO.path(handle.current().currentSnapshot().manifestListLocation()));
    }

    @Test
    void commitThatTheClientRepeatsAfterA503IsNotTakenForAConflict() throws IOException {
        create();
        proxy.replaceReplyTo(commitText(), reply(503, "Retry-After: 1\r\n"));

        try (Replica replica = new Replica(store.store())) {
            replica.append(name.toString(), "{\"id\": 1}");
        }

        assertThat(dataFiles()).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({"400, false", "403, false", "406, true", "413, true", "422, true", "429, false"})
    void clientErrorIsARefusal(int status, boolean permanent) {
        name = new TableName("refused", "status" + status);
        PreparedCommit swap = prepare(create());
        server.refusePosts(status);

        Throwable thrown = catchThrowable(swap::apply);
        server.refusePosts(0);

        assertThat(thrown).isInstanceOfSatisfying(CatalogRefusalException.class, refusal -> {
            assertThat(refusal.isPermanent()).isEqualTo(permanent);
            assertThat(refusal.isThrottling()).isEqualTo(status == 429);
            assertThat(Failures.publicMessage(refusal))
                    .contains("status " + status)
                    .doesNotContain("Bearer");
        });
    }

    @Test
    void creationThatIsABadRequestIsRefusedForGood() {
        server.refusePosts(400);

        Throwable thrown = catchThrowable(this::create);
        server.refusePosts(0);

        assertThat(thrown)
                .isInstanceOfSatisfying(
                        CatalogRefusalException.class,
                        e -> assertThat(e.isPermanent()).isTrue());
    }

    private static String reply(int status, String headers) {
        return "HTTP/1.1 %d \r\n%sConnection: close\r\nContent-Length: 0\r\n\r\n".formatted(status, headers);
    }

    @Test
    void swapOutlivesAChangeOfPropertiesButNotASnapshotOnAnotherBranch() {
        TablePointer handle = create();
        Commits.append(handle);
        PreparedCommit swap = prepare(handle);
        Table table = backend.table(name.toString());

        table.updateProperties().set("owner", "someone else").commit();
        assertThat(swap.canStillLand(handle.refresh())).isTrue();
        table.newFastAppend().toBranch("audit").commit();
        assertThat(swap.canStillLand(handle.refresh())).isFalse();
        assertThatThrownBy(swap::apply).isInstanceOf(CommitFailedException.class);
    }

    @Test
    void tableWhoseCreationLostItsReplyIsReportedAsExisting() {
        proxy.loseReplyTo("stage-create");
        assertThatThrownBy(this::create).isInstanceOf(AlreadyExistsException.class);
        assertThat(store.store().open(name)).isPresent();
    }

    @Test
    void wrongCredentialStopsTheStartAndIsNotShown() {
        Map<String, String> properties = new HashMap<>(RestCatalogServer.clientProperties(server.port()));
        properties.put("credential", "stranger:hunter2");
        assertThatThrownBy(() -> new TestCatalog(store.directory(), properties))
                .hasMessageContaining("firn.catalog.properties")
                .hasCauseInstanceOf(NotAuthorizedException.class)
                .satisfies(e -> assertThat(Throwables.getStackTrace(e)).doesNotContain("hunter2"));
    }
}
