package dev.firn.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.concurrent.Ticker;
import dev.firn.durability.LocalFileIO;
import dev.firn.testing.FaultyProxy;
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
        TableHandle handle = create();
        disk.drain();
        Commits.append(handle);
        assertThat(WatchedDisk.paths(disk.drain(), WatchedDisk.Kind.SYNC_FILE))
                .hasSize(2)
                .contains(LocalFileIO.path(handle.current().currentSnapshot().manifestListLocation()));
    }

    @Test
    void commitThatTheClientRepeatsAfterA503IsNotTakenForAConflict() throws IOException {
        PreparedCommit swap = prepare(create());
        proxy.replaceReplyTo(
                commitText(), "HTTP/1.1 503 \r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
        swap.apply();
        assertThat(dataFiles()).isEqualTo(1);
    }

    @Test
    void swapOutlivesAChangeOfPropertiesButNotASnapshotOnAnotherBranch() {
        TableHandle handle = create();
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
