package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.api.inspect.TableVerifier;
import dev.firn.api.inspect.Verification;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.durability.Disk;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.table.commit.StateProperties;
import dev.firn.testing.ManualTicker;
import dev.firn.testing.Replica;
import dev.firn.testing.RestCatalogServer;
import dev.firn.testing.S3Server;
import dev.firn.testing.SkewedTicker;
import dev.firn.testing.TestCatalog;
import dev.firn.testing.WatchedDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class S3CatalogIT {
    @TempDir
    static Path directory;

    @AutoClose
    S3Server s3;

    @BeforeAll
    void start() {
        s3 = new S3Server(directory.resolve("s3"));
    }

    @Test
    void objectsHaveBoundedBlocksAndGetNoFsync() throws IOException {
        WatchedDisk disk = new WatchedDisk();
        try (TestCatalog store = new TestCatalog(directory, disk, 1, s3.under(Map.of()), Ticker.SYSTEM)) {
            disk.drain();
            TablePointer handle = Commits.create(store, "s3.blocks", Map.of());
            for (int i = 0; i < 3; i++) {
                Commits.append(handle);
            }
            FileIO io = handle.newFiles().io();
            Snapshot snapshot = handle.current().currentSnapshot();
            assertThat(snapshot.manifestListLocation()).startsWith(S3Server.WAREHOUSE + "/s3/blocks/metadata/");
            assertThat(BlockLayout.read(io.newInputFile(snapshot.manifestListLocation()))
                            .blocks())
                    .hasSize(3);
            assertThat(snapshot.allManifests(io))
                    .allMatch(manifest -> manifest.length()
                            == io.newInputFile(manifest.path()).getLength());
            assertThat(Commits.dataFiles(store.table("s3.blocks"))).isEqualTo(3);
            assertThat(disk.drain()).isEmpty();
        }
    }

    @Test
    void discardDeletesItsObjectsAndListingSeesTheRest() {
        try (TestCatalog store = new TestCatalog(directory, s3.under(Map.of()))) {
            TablePointer handle = Commits.create(store, "s3.discard", Map.of());
            UncommittedFiles files = Commits.prepareAppend(handle).files();
            SupportsPrefixOperations io = (SupportsPrefixOperations) files.io();
            assertThat(io.listPrefix(handle.current().location() + "/")).hasSize(4);
            files.discard();
            assertThat(io.listPrefix(handle.current().location() + "/"))
                    .extracting(FileInfo::location)
                    .containsExactly(handle.current().metadataFileLocation());
            assertThatThrownBy(() -> BlockLayout.read(io.newInputFile(S3Server.WAREHOUSE + "/absent.avro")))
                    .isInstanceOf(NotFoundException.class);
        }
    }

    @Test
    void sweepReadsTheStoresClockAndVerifyTellsDamageFromARefusedRead() throws IOException {
        TableName name = TableName.parse("s3.checked");
        Map<String, String> wrongKey = new HashMap<>(s3.under(Map.of()));
        wrongKey.put("s3.secret-access-key", "expired-key");
        try (TestCatalog store = new TestCatalog(directory, s3.under(Map.of()));
                TestCatalog refused = new TestCatalog(directory, wrongKey);
                Replica ahead = new Replica(store.store(), new SkewedTicker(Ticker.SYSTEM, Duration.ofDays(4)))) {
            ahead.appendKeyed(name.toString(), "key", "{\"id\": 1}");
            Table table = store.table(name.toString());
            table.io()
                    .newOutputFile(table.location() + "/data/uncommitted.parquet")
                    .create()
                    .close();
            assertThat(ahead.maintenance(Replica.MAINTENANCE).runAll(name).orphansDeleted())
                    .isZero();
            assertThatThrownBy(() -> new TableVerifier(refused.store()).verify(name))
                    .hasMessageContaining("it is not known");

            TableMetadata metadata = ahead.tables.get(name).refresh();
            table.io().deleteFile(StateProperties.sideFiles(metadata).get(0).path());
            table.io()
                    .newOutputFile(metadata.currentSnapshot().manifestListLocation())
                    .createOrOverwrite()
                    .close();

            assertThat(new TableVerifier(store.store()).verify(name).problems())
                    .extracting(Verification.Problem::reason)
                    .satisfiesExactly(
                            reason -> assertThat(reason).contains("does not exist"),
                            reason -> assertThat(reason).contains("is empty"));
        }
    }

    @Test
    void vendedCredentialsAreUsedAndRenewed() throws IOException {
        ManualTicker clock = new ManualTicker();
        try (TestCatalog backend = new TestCatalog(directory, s3.under(Map.of()));
                RestCatalogServer server = new RestCatalogServer(backend.catalog())) {
            Map<String, String> keyless = new HashMap<>(RestCatalogServer.clientProperties(server.port()));
            keyless.putAll(s3.addressProperties());
            server.vend(Map.of("s3.access-key-id", S3Server.ACCESS_KEY, "s3.secret-access-key", "expired-key"));
            try (TestCatalog store = new TestCatalog(directory, new Disk(), 64_000, keyless, clock)) {
                TablePointer handle = Commits.create(store, "s3.vended", Map.of());
                OutputFile probe =
                        handle.newFiles().io().newOutputFile(handle.current().location() + "/data/probe");
                assertThatThrownBy(() -> probe.createOrOverwrite().close()).hasMessageContaining("403");

                server.vend(S3Server.keyProperties());
                clock.advance(DelegatingTablePointer.RELOAD_AFTER.plusSeconds(1));
                handle.newFiles()
                        .io()
                        .newOutputFile(probe.location())
                        .createOrOverwrite()
                        .close();
                Commits.append(handle);
                assertThat(Commits.dataFiles(store.table("s3.vended"))).isEqualTo(1);
            }
        }
    }
}
