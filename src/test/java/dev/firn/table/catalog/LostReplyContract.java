package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.firn.model.table.TableName;
import dev.firn.testing.FaultyProxy;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.util.Map;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;

/** What a swap and a creation promise when the network fails between Firn and a real catalog. */
abstract class LostReplyContract {
    TableName name;

    @BeforeEach
    void nameTheTable(TestInfo test) {
        name = new TableName("lost", test.getTestMethod().orElseThrow().getName());
    }

    /** A store that reaches the catalog through {@link #proxy}. */
    abstract TestCatalog store();

    abstract FaultyProxy proxy();

    /** Text that only a request to commit holds. */
    abstract String commitText();

    TablePointer create() {
        return Commits.create(store(), name.toString(), Map.of());
    }

    int dataFiles() throws IOException {
        return Commits.dataFiles(store().table(name.toString()));
    }

    PreparedCommit prepare(TablePointer handle) {
        Commits.Prepared prepared = Commits.prepareAppend(handle);
        prepared.files().sync();
        return prepared.swap();
    }

    @Test
    void lostReplyIsUnknownAndTheCommitStands() throws IOException {
        TablePointer handle = create();
        PreparedCommit swap = prepare(handle);
        proxy().loseReplyTo(commitText());

        assertThatThrownBy(swap::apply).isInstanceOf(CommitStateUnknownException.class);
        assertThat(swap.canStillLand(handle.refresh())).isFalse();
        Commits.append(handle);
        assertThat(dataFiles()).isEqualTo(2);
    }

    @Test
    void delayedSwapCanStillLandAndThenDoes() throws IOException {
        TablePointer handle = create();
        PreparedCommit swap = prepare(handle);
        Runnable deliver = proxy().delay(commitText());

        assertThatThrownBy(swap::apply).isInstanceOf(CommitStateUnknownException.class);
        assertThat(swap.canStillLand(handle.refresh())).isTrue();
        deliver.run();
        await().until(() -> !swap.canStillLand(handle.refresh()));
        assertThat(dataFiles()).isEqualTo(1);
    }

    @Test
    void swapThatIsSentAgainWhileTheFirstIsOnItsWayLandsOnce() throws IOException {
        TablePointer handle = create();
        PreparedCommit swap = prepare(handle);
        Runnable deliver = proxy().delay(commitText());
        assertThatThrownBy(swap::apply).isInstanceOf(CommitStateUnknownException.class);

        deliver.run();
        assertThat(catchThrowable(swap::apply)).matches(e -> e == null || e instanceof CommitFailedException);
        assertThat(handle.refresh().snapshots()).hasSize(1);
        assertThat(dataFiles()).isEqualTo(1);
    }

    @Test
    void lostRaceIsAConflict() throws IOException {
        TablePointer handle = create();
        PreparedCommit loser = prepare(handle);
        Commits.append(store().store().open(name).orElseThrow());

        assertThatThrownBy(loser::apply).isInstanceOf(CommitFailedException.class);
        assertThat(loser.canStillLand(handle.refresh())).isFalse();
        assertThat(dataFiles()).isEqualTo(1);
    }

    @Test
    void secondCreatorIsToldSoAndDroppedTableStaysDropped() {
        TablePointer handle = create();
        assertThatThrownBy(this::create).isInstanceOf(AlreadyExistsException.class);
        assertThat(store().store().list()).contains(name);

        store().catalog().dropTable(name.identifier(), false);
        assertThat(store().store().open(name)).isEmpty();
        assertThatThrownBy(handle::refresh).isInstanceOf(NoSuchTableException.class);
        create();
        assertThatThrownBy(handle::refresh).isInstanceOf(NoSuchTableException.class);
    }
}
