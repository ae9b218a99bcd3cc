package dev.firn.api.inspect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.commit.StateProperties;
import dev.firn.testing.Deletes;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import org.apache.avro.io.EncoderFactory;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TableVerifierTest {
    private static final String TABLE = "shop.orders";
    private static final TableName NAME = TableName.parse(TABLE);

    @TempDir
    Path directory;

    private TestCatalog store;
    private TableVerifier verifier;
    private TableMetadata metadata;

    @BeforeEach
    void fill() {
        store = new TestCatalog(directory);
        verifier = new TableVerifier(store.store());
        try (Replica replica = new Replica(store.store())) {
            replica.append(TABLE, "{\"id\": 1}");
            replica.append(TABLE, "{\"id\": 2}");
            metadata = replica.tables.get(NAME).refresh();
        }
    }

    @AfterEach
    void close() {
        store.close();
    }

    @Test
    void countsTheFilesOfAnIntactTable() {
        assertThat(verifier.verify(NAME))
                .isEqualTo(new Verification(
                        TABLE, true, Long.toString(metadata.currentSnapshot().snapshotId()), 5, 0, List.of(), null));
    }

    @ParameterizedTest
    @CsvSource({
        "data, missing, does not exist",
        "data, empty, has 0 bytes",
        "data, zeroed, does not begin as Parquet",
        "data, zeroed tail, does not end in a Parquet footer",
        "data, zeroed footer, cannot be parsed",
        "manifest, missing, does not exist",
        "manifest, halved, the table records",
        "manifest, zeroed tail, corrupt",
        "list, empty, is empty",
        "list, halved, cut off"
    })
    void namesADamagedFile(String kind, String damage, String reason) throws IOException {
        String location = switch (kind) {
            case "data" -> dataFile();
            case "manifest" -> manifest().path();
            default -> metadata.currentSnapshot().manifestListLocation();
        };
        damage(location, damage);

        Verification found = verifier.verify(NAME);

        assertThat(found.intact()).isFalse();
        assertThat(found.problems()).singleElement().satisfies(problem -> {
            assertThat(problem.path()).isEqualTo(location);
            assertThat(problem.reason()).contains(reason);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"empty", "halved", "zeroed", "missing"})
    void showsAWayBackFromDamagedMetadataThatWorks(String damage) throws IOException {
        String damaged = metadata.metadataFileLocation();
        Files.copy(
                LocalFileIO.path(damaged), LocalFileIO.path(damaged).resolveSibling("00002-uncommitted.metadata.json"));
        damage(damaged, damage);

        Verification found = verifier.verify(NAME);

        assertThat(found.problems()).extracting(Verification.Problem::path).containsExactly(damaged);
        String earlier = found.recovery().metadataLocation();
        assertThat(earlier).isEqualTo(metadata.previousFiles().get(1).file());
        assertThat(found.recovery().remedy()).contains("/restore", earlier);
        try (Replica replica = new Replica(store.store())) {
            new TableRestorer(store.store(), replica.journal).restore(NAME, earlier);
            assertThat(verifier.verify(NAME).intact()).isTrue();
            replica.append(TABLE, "{\"id\": 3}");
            assertThat(replica.column(TABLE, "id")).containsExactlyInAnyOrder(1L, 3L);
        }
    }

    @Test
    void passesOverEarlierMetadataWhoseFilesAreDamagedToo() throws IOException {
        damage(metadata.metadataFileLocation(), "empty");
        damage(metadata.snapshots().get(0).manifestListLocation(), "empty");

        assertThat(verifier.verify(NAME).recovery().metadataLocation())
                .isEqualTo(metadata.previousFiles().get(0).file());
    }

    @ParameterizedTest
    @CsvSource({"receipts, missing", "receipts, zeroed tail", "freed, missing", "freed, halved", "dead-letters, halved"
    })
    void namesADamagedSideFile(String kind, String damage) throws IOException {
        String location = sideFile(kind);
        assertThat(verifier.verify(NAME).intact()).isTrue();

        damage(location, damage);

        assertThat(verifier.verify(NAME).problems())
                .extracting(Verification.Problem::path)
                .containsExactly(location);
    }

    @Test
    void missingPendingFileIsDamageOnlyIfItsLettersAreNotDelivered() throws IOException {
        String location = sideFile("dead-letters");
        damage(location, "missing");
        assertThat(verifier.verify(NAME).intact()).isTrue();

        store.catalog().dropTable(NAME.deadLetters().identifier(), false);

        assertThat(verifier.verify(NAME).problems())
                .extracting(Verification.Problem::path)
                .containsExactly(location);
    }

    @ParameterizedTest
    @ValueSource(strings = {"metadata", "manifest", "data"})
    void readErrorIsNoDamage(String kind) throws IOException {
        String location = switch (kind) {
            case "data" -> dataFile();
            case "manifest" -> manifest().path();
            default -> metadata.metadataFileLocation();
        };
        // The operating system refuses to follow a link to itself, also for root.
        Path file = LocalFileIO.path(location);
        Files.delete(file);
        Files.createSymbolicLink(file, file);

        assertThatThrownBy(() -> verifier.verify(NAME))
                .isInstanceOf(UncheckedIOException.class)
                .hasMessageContaining("Cannot read " + location + ", so it is not known");
    }

    /** Makes the table's state name one side file of each kind. */
    private String sideFile(String kind) {
        try (Replica replica = new Replica(store.store())) {
            replica.declare(TABLE, "{\"properties\": {\"firn.history.max-snapshots\": \"1\"}}");
            replica.maintenance(Replica.MAINTENANCE).runAll(NAME);
            replica.appendKeyed(TABLE, "key", "{\"id\": 3}", "broken");
            return StateProperties.sideFiles(replica.tables.get(NAME).refresh()).stream()
                    .filter(file -> file.name().startsWith("_firn-" + kind))
                    .findFirst()
                    .orElseThrow()
                    .path();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void namesADamagedDeleteFileOrVector(int version) throws IOException {
        store.table(TABLE)
                .updateProperties()
                .set("format-version", Integer.toString(version))
                .commit();
        Table table = store.table(TABLE);
        Deletes.position(table, table.newScan().planFiles().iterator().next().file(), 0);
        DeleteFile deletes =
                table.currentSnapshot().addedDeleteFiles(table.io()).iterator().next();
        assertThat(verifier.verify(NAME).intact()).isTrue();

        // In a Puffin file this is the vector's checksum, and the footer stays whole.
        byte[] bytes = Files.readAllBytes(LocalFileIO.path(deletes.location()));
        bytes[version == 2 ? 0 : (int) (deletes.contentOffset() + deletes.contentSizeInBytes() - 1)] ^= 1;
        Files.write(LocalFileIO.path(deletes.location()), bytes);

        assertThat(verifier.verify(NAME).problems())
                .extracting(Verification.Problem::path)
                .containsExactly(deletes.location());
    }

    @Test
    void namesASecondVectorForOneDataFile() {
        store.table(TABLE).updateProperties().set("format-version", "3").commit();
        Table table = store.table(TABLE);
        DataFile file = table.newScan().planFiles().iterator().next().file();
        Deletes.position(table, file, 0);
        Deletes.position(table, file, 0);

        assertThat(verifier.verify(NAME).problems())
                .singleElement()
                .extracting(Verification.Problem::reason)
                .asString()
                .contains("second deletion vector for " + file.location());
    }

    @ParameterizedTest
    @CsvSource({"100, .avro", "2000, .parquet"})
    void holdsNoBlockOrFooterBeyondItsBound(long maxBytes, String extension) {
        assertThat(new TableVerifier(store.store(), maxBytes).verify(NAME).problems())
                .isNotEmpty()
                .allSatisfy(problem -> {
                    assertThat(problem.path()).endsWith(extension);
                    assertThat(problem.reason()).contains("too large to check");
                });
    }

    @Test
    void aBlockThatClaimsGigabytesIsDamageAndIsNotAllocated() throws IOException {
        String location = sideFile("freed");
        // One entry, in 2,147,483,000 bytes.
        ByteArrayOutputStream block = new ByteArrayOutputStream();
        EncoderFactory.get().directBinaryEncoder(block, null).writeLong(1);
        EncoderFactory.get().directBinaryEncoder(block, null).writeLong(2_147_483_000);
        Files.write(LocalFileIO.path(location), block.toByteArray(), StandardOpenOption.APPEND);

        assertThat(verifier.verify(NAME).problems())
                .singleElement()
                .extracting(Verification.Problem::reason)
                .asString()
                .contains("cut off or corrupt after 1 blocks");
    }

    @Test
    void refusesATableThatDoesNotExist() {
        assertThatThrownBy(() -> verifier.verify(TableName.parse("shop.none")))
                .isInstanceOf(NoSuchTableException.class);
    }

    private ManifestFile manifest() {
        return metadata.currentSnapshot().allManifests(store.table(TABLE).io()).get(0);
    }

    private String dataFile() throws IOException {
        try (CloseableIterable<String> paths =
                ManifestFiles.readPaths(manifest(), store.table(TABLE).io(), metadata.specsById())) {
            return paths.iterator().next();
        }
    }

    private static void damage(String location, String how) throws IOException {
        Path file = LocalFileIO.path(location);
        byte[] bytes = Files.readAllBytes(file);
        switch (how) {
            case "empty" -> bytes = new byte[0];
            case "halved" -> bytes = Arrays.copyOf(bytes, bytes.length / 2);
            case "zeroed tail" -> Arrays.fill(bytes, bytes.length - 8, bytes.length, (byte) 0);
            case "zeroed footer" -> Arrays.fill(bytes, 4, bytes.length - 8, (byte) 0);
            default -> Arrays.fill(bytes, (byte) 0);
        }
        Files.write(file, bytes);
        if (how.equals("missing")) {
            Files.delete(file);
        }
    }
}
