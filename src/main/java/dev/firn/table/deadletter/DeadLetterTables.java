package dev.firn.table.deadletter;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.commit.StateProperties;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.util.LocationUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ties a dead-letter table to the UUID of its main table, since a name can pass from one table to another. A dead-letter
 * table stores that UUID as its owner. The main table lists the names under which Firn has written to it, and so can find its
 * dead-letter table after a rename.
 */
final class DeadLetterTables {
    private static final Logger LOG = LoggerFactory.getLogger(DeadLetterTables.class);
    static final String OWNER = FirnTableProperties.STATE_PREFIX + "owner";
    private static final String NAMES = "names";
    private static final String LAST_ID = "last-id";
    private static final String DELIVERED = "delivered";
    private static final Pattern ASIDE = Pattern.compile(".+_\\p{XDigit}{8}");

    /**
     * A name that the main table has had.
     *
     * @param uuid the main table's UUID, which shows an entry that was copied with the properties of another table
     * @param unmarked whether 0.1.0 may have made a dead-letter table under this name, which then has no owner
     */
    record Name(String table, String uuid, boolean unmarked) {}

    /** A dead-letter table as it was just read. */
    record Found(TableName name, TableMetadata metadata) {}

    private final OpenTables tables;

    DeadLetterTables(OpenTables tables) {
        this.tables = tables;
    }

    /** The highest id that a dead-letter table has given out, or 0. */
    static long lastId(TableMetadata letters) {
        return StateProperties.number(letters, LAST_ID);
    }

    /** The names of the latest pending files that a dead-letter table has. */
    static List<String> delivered(TableMetadata letters) {
        return StateProperties.list(letters, DELIVERED, String.class);
    }

    /** Stages the state of a dead-letter table that has taken more letters. */
    static void stageDelivery(CommitAttempt letters, List<String> delivered, long lastId) {
        letters.setState(DELIVERED, delivered);
        letters.setState(LAST_ID, lastId);
    }

    /** Stages the main table's present name among those that it has had. */
    static boolean stageName(CommitAttempt main) {
        TableName name = TableName.parse(main.table().name());
        if (!isListed(name, main.base())) {
            main.setState(NAMES, namesOf(name, main.base()));
        }
        return true;
    }

    /** A dead-letter table for reading. It has all of today's columns, also before its migration is committed. */
    Table view(Found letters) {
        return LetterTableMigration.addColumns(tables.get(letters.name()).view(letters.metadata()));
    }

    /** A main table's dead-letter table for writing. This commits its migration, if it needs one. */
    OpenTable migrated(TableName name, TableMetadata main, Found letters) {
        OpenTable table = tables.get(letters.name());
        LetterTableMigration.run(tables.get(name), main, table, letters.metadata());
        return table;
    }

    static @Nullable String ownerOf(TableMetadata letters) {
        return letters.properties().get(OWNER);
    }

    /** The dead-letter table of this main table, wherever it is now. */
    Optional<Found> find(TableName name, TableMetadata main) {
        List<Name> names = namesOf(name, main);
        for (int i = names.size() - 1; i >= 0; i--) {
            Name former = names.get(i);
            TableName table = TableName.parse(former.table());
            List<TableName> places = new ArrayList<>(List.of(table.deadLetters(), aside(table, main.uuid())));
            if (former.unmarked()) {
                places.add(aside(table, null));
            }
            for (TableName place : places) {
                Optional<TableMetadata> letters = tables.refresh(place);
                if (letters.isPresent() && main.uuid().equals(LetterTableMigration.ownerOf(letters.get(), former))) {
                    return Optional.of(new Found(place, letters.get()));
                }
            }
        }
        return Optional.empty();
    }

    /** Gives the main table a dead-letter table under its present name. One that another table left there is set aside. */
    Found prepare(TableName name, TableMetadata main) {
        TableName wanted = name.deadLetters();
        Optional<Found> own = find(name, main);
        if (own.isPresent() && own.get().name().equals(wanted)) {
            return own.get();
        }
        if (!isListed(name, main)) {
            tables.get(name).commit(DeadLetterTables::stageName);
        }
        Optional<TableMetadata> there = tables.refresh(wanted);
        if (there.isPresent()) {
            String owner = ownerOf(there.get());
            boolean unused = owner == null && lastId(there.get()) == 0;
            if (main.uuid().equals(owner) || (unused && own.isEmpty())) {
                return new Found(wanted, there.get());
            }
            // This throws unless it has the columns of a dead-letter table, so that no user's own table is renamed.
            view(new Found(wanted, there.get()));
            // If two replicas get here, the second finds the new name taken, so it cannot move the table that the first
            // creates.
            rename(wanted, aside(name, owner));
        }
        if (own.isPresent()) {
            // Under its new name it is found only by its owner, which the migration gives it.
            migrated(name, main, own.get());
            rename(own.get().name(), wanted);
        } else {
            tables.create(
                    wanted,
                    new NewTable(DeadLetterSchema.SCHEMA, PartitionSpec.unpartitioned(), Map.of(OWNER, main.uuid())),
                    folderApart(name, main));
        }
        return find(name, main)
                .filter(found -> found.name().equals(wanted))
                .orElseThrow(() -> new CommitFailedException(
                        "Cannot create %s, as something else has that name: rename or drop it", wanted));
    }

    /**
     * A folder for a new dead-letter table, or null if the catalog may choose. A table that was set aside keeps its folder, and a
     * catalog that names folders after tables would give that same folder to the new one. Such tables are found by listing all
     * tables, since it may have been another replica that set them aside.
     */
    private @Nullable String folderApart(TableName name, TableMetadata main) {
        Pattern asideName = Pattern.compile(Pattern.quote(name + "_") + "\\p{XDigit}{8}");
        List<TableName> all;
        try {
            all = tables.list();
        } catch (ForbiddenException e) {
            LOG.debug("Cannot look for former dead-letter tables of {}", name, e);
            return null;
        }
        return all.stream()
                .filter(table -> table.isDeadLetters()
                        && asideName.matcher(table.parent().toString()).matches())
                .flatMap(table -> tables.refresh(table).stream())
                .map(aside -> LocationUtil.stripTrailingSlash(aside.location()))
                .filter(folder -> folder.endsWith("/" + name.deadLetters().table()))
                .findFirst()
                .map(folder -> folder + "-" + tag(main.uuid()))
                .orElse(null);
    }

    private void rename(TableName from, TableName to) {
        try {
            tables.rename(from, to);
            LOG.warn("Renamed {} to {}, as its table was dropped or renamed", from, to);
        } catch (AlreadyExistsException | NoSuchTableException e) {
            LOG.info("Cannot rename {} to {}, as another replica was probably first", from, to);
        }
    }

    /** The table whose letters this one holds or held. For one that was set aside, that is not the table in its name. */
    TableName mainTableOf(TableName letters) {
        TableName named = letters.parent();
        if (!letters.isDeadLetters() || !ASIDE.matcher(named.table()).matches()) {
            return named;
        }
        // A user's table may end in eight hexadecimal digits too, so the suffix counts only if it is that of the
        // owner's UUID.
        return tables.refresh(letters)
                .map(metadata -> "(?<=.)(_" + Pattern.quote(tag(ownerOf(metadata))) + ")+$")
                .map(suffix -> new TableName(named.namespace(), named.table().replaceFirst(suffix, "")))
                .orElse(named);
    }

    /** Where a dead-letter table goes when another needs its name. */
    private static TableName aside(TableName main, @Nullable String owner) {
        return new TableName(main.namespace(), main.table() + "_" + tag(owner)).deadLetters();
    }

    private static String tag(@Nullable String owner) {
        return owner == null ? LetterTableMigration.NO_OWNER_TAG : owner.substring(0, Math.min(8, owner.length()));
    }

    private static boolean isListed(TableName name, TableMetadata main) {
        return stored(main).stream().anyMatch(each -> each.table().equals(name.toString()));
    }

    /** The stored names, and the present one. */
    private static List<Name> namesOf(TableName name, TableMetadata main) {
        List<Name> names = new ArrayList<>(stored(main));
        if (!isListed(name, main)) {
            names.add(new Name(
                    name.toString(), main.uuid(), names.isEmpty() && LetterTableMigration.mayHaveOwnerlessTable(main)));
        }
        return names;
    }

    private static List<Name> stored(TableMetadata main) {
        return StateProperties.list(main, NAMES, Name.class).stream()
                .filter(each -> each.uuid().equals(main.uuid()))
                .toList();
    }
}
