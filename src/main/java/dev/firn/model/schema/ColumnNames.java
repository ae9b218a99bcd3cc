package dev.firn.model.schema;

import dev.firn.runtime.text.Excerpts;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The names in use in one schema, and the rules for which others Iceberg and Parquet can hold beside them. */
public final class ColumnNames {
    /** The most characters in a column's full name. */
    public static final int MAX_LENGTH = 1000;

    private final Set<String> partitionNames;
    // Iceberg indexes columns by their names joined with dots, and engines look them up in any case.
    private final Set<String> paths = new HashSet<>();
    // Parquet files spell a-b as a_x2Db.
    private final Set<String> parquetPaths = new HashSet<>();
    private int leaves;

    public ColumnNames(Types.StructType existing, Set<String> partitionNames) {
        this.partitionNames = partitionNames;
        addAll("", existing);
    }

    /** Strips and lower-cases a name, so that all spellings of one column's name are equal. */
    public static String fold(String name) {
        return name.strip().toLowerCase(Locale.ROOT);
    }

    public static String join(String parent, String name) {
        return parent.isEmpty() ? name : parent + "." + name;
    }

    private void addAll(String path, Type type) {
        if (!type.isNestedType()) {
            leaves++;
            return;
        }
        for (Types.NestedField field : type.asNestedType().fields()) {
            add(path, field.name());
            addAll(join(path, field.name()), field.type());
        }
    }

    /**
     * Records the names of a declared field and of all fields within it. Returns an error message for the first name
     * that is not allowed, or null if all are.
     */
    @Nullable
    String claim(String parent, String name, Type type) {
        String problem = problem(parent, name);
        if (problem != null) {
            return "Cannot name a column \"%s\": %s, so choose another name"
                    .formatted(Excerpts.of(join(parent, name)), problem);
        }
        add(parent, name);
        if (!type.isNestedType()) {
            leaves++;
            return null;
        }
        for (Types.NestedField field : type.asNestedType().fields()) {
            problem = problem != null ? problem : claim(join(parent, name), field.name(), field.type());
        }
        return problem;
    }

    /** The number of leaf columns: those of the original schema, plus those that {@link #claim} has added. */
    public int leaves() {
        return leaves;
    }

    /** Why a new field cannot have this name, or null if it can. */
    public @Nullable String problem(String parent, String name) {
        String path = join(parent, name);
        if (name.isBlank()) {
            return "its name is empty";
        }
        if (path.length() > MAX_LENGTH) {
            return "its full name is longer than " + MAX_LENGTH + " characters";
        }
        if (MetadataColumns.isMetadataColumn(fold(path))) {
            return "Iceberg keeps that name for a metadata column";
        }
        if (partitionNames.contains(path)) {
            return "a partition field has that name";
        }
        if (paths.contains(fold(path))) {
            return "another column has the same full name, if case is ignored and levels are joined with dots";
        }
        return parquetPaths.contains(parquetPath(parent, name)) ? "another column has the same name in Parquet" : null;
    }

    public void add(String parent, String name) {
        paths.add(fold(join(parent, name)));
        parquetPaths.add(parquetPath(parent, name));
    }

    public void remove(String parent, String name) {
        paths.remove(fold(join(parent, name)));
        parquetPaths.remove(parquetPath(parent, name));
    }

    private static String parquetPath(String parent, String name) {
        return fold(join(parent, name.isEmpty() ? name : AvroSchemaUtil.makeCompatibleName(name)));
    }
}
