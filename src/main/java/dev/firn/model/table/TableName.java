package dev.firn.model.table;

import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.iceberg.catalog.TableIdentifier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A table's name, {@code namespace.table}. The namespace may itself hold dots, one between each two levels. */
public record TableName(String namespace, String table) implements Comparable<TableName> {
    /** Of the namespace and of the table, where Firn creates them. */
    public static final int MAX_PART_LENGTH = 200;

    private static final Logger LOG = LoggerFactory.getLogger(TableName.class);
    private static final String DEAD_LETTERS = "__dead_letters";
    private static final Pattern CREATABLE = Pattern.compile("[A-Za-z0-9_-]{1," + MAX_PART_LENGTH + "}");

    /** A name that no table has or may be given. */
    public static final class InvalidException extends IllegalArgumentException {
        InvalidException(String name, String hint) {
            super("Invalid table name '%s': %s".formatted(name, hint));
        }
    }

    /** Reads the name of any table, also one that another engine created. */
    public static TableName parse(String name) {
        int dot = name.lastIndexOf('.');
        if (!isParsable(name)) {
            throw new InvalidException(name, "write it as namespace.table");
        }
        return new TableName(name.substring(0, dot), name.substring(dot + 1));
    }

    public static TableName of(TableIdentifier identifier) {
        return new TableName(identifier.namespace().toString(), identifier.name());
    }

    /** Whether {@link #parse} gives this name back from its text. Another engine may give a table any name. */
    public boolean survivesAsText() {
        return !table.contains(".") && isParsable(toString());
    }

    public TableIdentifier identifier() {
        return TableIdentifier.parse(toString());
    }

    /** Rejects a name that producers may not write to. */
    public TableName requireWritable() {
        if (isDeadLetters()) {
            throw new InvalidException(toString(), "the suffix " + DEAD_LETTERS + " is reserved, so choose another");
        }
        return this;
    }

    /** Rejects a name that Firn does not give to a new table. */
    public TableName requireCreatable() {
        if (!CREATABLE.matcher(namespace).matches() || !CREATABLE.matcher(table).matches()) {
            throw new InvalidException(
                    toString(), "write it as namespace.table, with up to 200 letters, digits, _ and - in each part");
        }
        return requireWritable();
    }

    /** Logs a warning if Trino could not see a table that has just been given this name. */
    public void warnOfCapitals() {
        String lower = toString().toLowerCase(Locale.ROOT);
        if (!lower.equals(toString()) && !isDeadLetters()) {
            LOG.warn("Trino cannot see table {}, as its name has capitals: prefer {}", this, lower);
        }
    }

    public boolean isDeadLetters() {
        return table.endsWith(DEAD_LETTERS);
    }

    public TableName deadLetters() {
        return new TableName(namespace, table + DEAD_LETTERS);
    }

    /** The table whose dead letters this one holds, or this table itself. */
    public TableName parent() {
        return isDeadLetters()
                ? new TableName(namespace, table.substring(0, table.length() - DEAD_LETTERS.length()))
                : this;
    }

    @Override
    public int compareTo(TableName other) {
        return toString().compareTo(other.toString());
    }

    @Override
    public String toString() {
        return namespace + "." + table;
    }

    public static boolean isParsable(String name) {
        int dot = name.lastIndexOf('.');
        return dot > 0
                && dot < name.length() - 1
                && !name.startsWith(".")
                && !name.contains("..")
                && name.chars().noneMatch(Character::isISOControl);
    }
}
