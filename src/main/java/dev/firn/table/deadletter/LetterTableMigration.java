package dev.firn.table.deadletter;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.StateProperties;
import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Brings a dead-letter table of 0.1.0 or 0.2.0 up to date: it adds the later columns, and names the main table as its
 * owner, which 0.1.0 did not. A reader migrates its own view of the table, and the first writer commits the migration. No
 * data file is rewritten: {@link ReleasedLetters} upgrades old rows as they are read.
 */
final class LetterTableMigration {
    /** Stands for the owner's UUID in the name of an ownerless table that is set aside. */
    static final String NO_OWNER_TAG = "00000000";

    private static final int COLUMNS_OF_FIRST_RELEASE = 9;
    private static final long LAST_RELEASED_STATE_VERSION = 2;

    private LetterTableMigration() {}

    /** Commits the migration of a table that {@code main} owns or may take, unless it is up to date. */
    static void run(OpenTable main, TableMetadata mainMetadata, OpenTable letters, TableMetadata lettersMetadata) {
        // A replica of a release would replay today's rows wrongly. It refuses a main table whose state is newer than
        // its own.
        if (hasReleasedState(mainMetadata)) {
            main.commit(attempt -> hasReleasedState(attempt.base()) && stageNewestState(attempt));
        }
        if (!isUpToDate(lettersMetadata)) {
            letters.commit(attempt -> attempt.base().uuid().equals(lettersMetadata.uuid())
                    && !isUpToDate(attempt.base())
                    && stage(attempt, mainMetadata.uuid()));
        }
    }

    /**
     * Adds the columns that the table lacks, and returns it.
     *
     * @throws ValidationException if another engine has changed its columns, other than by adding some
     */
    static Table addColumns(Table table) {
        ValidationException.check(
                DeadLetterSchema.SCHEMA.columns().stream().allMatch(column -> fits(column, table.schema())),
                "Cannot keep dead letters in %s, whose columns were changed: rename or drop that table",
                table.name());
        List<Types.NestedField> missing = missingColumns(table.schema());
        if (!missing.isEmpty()) {
            UpdateSchema update = table.updateSchema();
            missing.forEach(column -> update.addColumn(column.name(), column.type(), column.doc()));
            update.commit();
        }
        return table;
    }

    /** Whether 0.1.0 may have made a dead-letter table for a main table that lists none of its names yet. */
    static boolean mayHaveOwnerlessTable(TableMetadata main) {
        return StateProperties.hasCommitted(main);
    }

    /** The UUID of the main table that a dead-letter table belongs to, given that it was found under this name's. */
    static @Nullable String ownerOf(TableMetadata letters, DeadLetterTables.Name foundUnder) {
        String owner = DeadLetterTables.ownerOf(letters);
        return owner == null && foundUnder.unmarked() && DeadLetterTables.lastId(letters) > 0
                ? foundUnder.uuid()
                : owner;
    }

    private static boolean stage(CommitAttempt letters, String owner) {
        addColumns(letters.table());
        if (DeadLetterTables.ownerOf(letters.base()) == null) {
            letters.table()
                    .updateProperties()
                    .set(DeadLetterTables.OWNER, owner)
                    .commit();
        }
        return stageNewestState(letters);
    }

    /** Each of Firn's appends gives the table's state the newest version. */
    private static boolean stageNewestState(CommitAttempt attempt) {
        attempt.append(List.of());
        return true;
    }

    private static boolean hasReleasedState(TableMetadata main) {
        return StateProperties.number(main, StateProperties.VERSION) <= LAST_RELEASED_STATE_VERSION;
    }

    private static boolean isUpToDate(TableMetadata letters) {
        return DeadLetterTables.ownerOf(letters) != null
                && missingColumns(letters.schema()).isEmpty();
    }

    /** A later column may be absent, and has whichever field id was free when it was added. */
    private static boolean fits(Types.NestedField ours, Schema schema) {
        Types.NestedField theirs = schema.findField(ours.name());
        boolean isLater = ours.fieldId() > COLUMNS_OF_FIRST_RELEASE;
        return theirs == null
                ? isLater
                : theirs.type().equals(ours.type()) && (isLater || theirs.fieldId() == ours.fieldId());
    }

    private static List<Types.NestedField> missingColumns(Schema schema) {
        return DeadLetterSchema.SCHEMA.columns().stream()
                .filter(column -> schema.findField(column.name()) == null)
                .toList();
    }
}
