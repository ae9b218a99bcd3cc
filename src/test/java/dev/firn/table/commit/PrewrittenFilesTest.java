package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PrewrittenFilesTest {
    private static final String TABLE = "shop.orders";

    @TempDir
    Path directory;

    private TestCatalog catalog;
    private FaultyCatalog faulty;
    private Replica firn;
    private PrewrittenFiles files;
    private Path written;

    @BeforeEach
    void writeAFile() throws IOException {
        catalog = new TestCatalog(directory);
        catalog.create(
                TABLE,
                new Schema(Types.NestedField.optional(1, "id", Types.LongType.get())),
                PartitionSpec.unpartitioned(),
                Map.of());
        faulty = new FaultyCatalog(catalog.store());
        firn = new Replica(faulty);
        files = new PrewrittenFiles(firn.tables.get(TableName.parse(TABLE)));
        String location = catalog.table(TABLE).location() + "/data/written";
        files.io().newOutputFile(location).create().close();
        written = LocalFileIO.path(location);
    }

    @AfterEach
    void stop() {
        firn.close();
        catalog.close();
    }

    @Test
    void filesOutliveAChangeThatGaveUpAndStayOnceCommitted() {
        files.commit(attempt -> Optional.empty());
        files.commit(PrewrittenFilesTest::stage);
        files.close();

        assertThat(written).exists();
    }

    @Test
    void closingDeletesFilesThatNoChangeHasStaged() {
        files.commit(attempt -> Optional.empty());
        files.close();

        assertThat(written).doesNotExist();
    }

    @Test
    void closingDeletesTheFilesOfAFailedCommit() {
        assertThatThrownBy(() -> files.commit(attempt -> {
                    throw new IllegalStateException("refused");
                }))
                .hasMessage("refused");
        files.close();

        assertThat(written).doesNotExist();
    }

    @Test
    void filesStayWhileTheOutcomeIsUnknown() {
        assertThatThrownBy(() -> files.commit(attempt -> {
                    throw new CommitStateUnknownException(new IOException("no reply"));
                }))
                .isInstanceOf(CommitStateUnknownException.class);
        files.close();

        assertThat(written).exists();
    }

    @Test
    void filesStayAfterAnErrorThatFollowsTheSwap() {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                swap.apply();
                throw new StackOverflowError();
            }
        });

        assertThatThrownBy(() -> files.commit(PrewrittenFilesTest::stage)).isInstanceOf(StackOverflowError.class);
        files.close();

        assertThat(written).exists();
    }

    private static Optional<Boolean> stage(CommitAttempt attempt) {
        attempt.append(List.of());
        return Optional.of(true);
    }
}
