package dev.firn.storage.parquet.reader;

import dev.firn.model.vector.ColumnVector;
import dev.firn.storage.parquet.reader.ColumnPlan.PathField;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.Type.Repetition;
import org.jspecify.annotations.Nullable;

/** Matches a file's schema with the one that it is read as, by field id, as Iceberg's rules for projection say. */
final class ReadPlan {
    /** A field that the file lacks, in the struct that these positions lead to. */
    record Absent(List<Integer> parent, int position, Types.NestedField field) {}

    /** A part of the file's schema, with the levels of the entries that reach it. */
    private record Stored(org.apache.parquet.schema.Type type, int column, int definition, int repetition) {
        List<Stored> children() {
            InvalidParquetException.check(!type.isPrimitive(), "a column is not nested where the table's is");
            List<Stored> children = new ArrayList<>();
            int next = column;
            for (org.apache.parquet.schema.Type child : type.asGroupType().getFields()) {
                children.add(new Stored(
                        child,
                        next,
                        definition + (child.isRepetition(Repetition.REQUIRED) ? 0 : 1),
                        repetition + (child.isRepetition(Repetition.REPEATED) ? 1 : 0)));
                next += leaves(child);
            }
            return children;
        }

        Stored child(int index) {
            List<Stored> children = children();
            InvalidParquetException.check(index < children.size(), "a group lacks a field that it must have");
            return children.get(index);
        }

        private static int leaves(org.apache.parquet.schema.Type type) {
            return type.isPrimitive()
                    ? 1
                    : type.asGroupType().getFields().stream()
                            .mapToInt(Stored::leaves)
                            .sum();
        }
    }

    final List<ColumnPlan> columns = new ArrayList<>();
    final List<Absent> absent = new ArrayList<>();
    /** The file's schema, with the ids that its columns are matched by. */
    final MessageType identified;

    boolean hasShreddedVariant;

    private final boolean byPosition;
    private final boolean asStored;
    private final List<PathField> path = new ArrayList<>();
    // The number of fields at the start of path whose values an earlier column already adds to the batch.
    private int built;

    /** For a schema that has the file's fields in the file's order, each with its physical type. */
    ReadPlan(MessageType file, Schema schema) {
        this.asStored = true;
        this.byPosition = false;
        this.identified = file;
        struct(schema.asStruct(), new Stored(file, 0, 0, 0));
    }

    ReadPlan(MessageType file, Schema schema, @Nullable NameMapping mapping) {
        this.asStored = false;
        boolean hasIds = ParquetSchemaUtil.hasIds(file);
        // Without ids or a mapping, Iceberg takes the top-level columns to have the ids from 1 on.
        this.byPosition = !hasIds && mapping == null;
        this.identified = hasIds
                ? file
                : mapping == null
                        ? ParquetSchemaUtil.addFallbackIds(file)
                        : ParquetSchemaUtil.applyNameMapping(file, mapping);
        struct(schema.asStruct(), new Stored(identified, 0, 0, 0));
    }

    private void struct(Types.StructType type, Stored group) {
        InvalidParquetException.check(
                !byPosition || path.isEmpty(), "it has a struct, but no field ids and no name mapping");
        Map<Integer, Stored> byId = new HashMap<>();
        List<Stored> children = group.children();
        for (Stored child : children) {
            if (child.type().getId() != null) {
                byId.putIfAbsent(child.type().getId().intValue(), child);
            }
        }
        for (int position = 0; position < type.fields().size(); position++) {
            Types.NestedField field = type.fields().get(position);
            Stored stored = asStored ? children.get(position) : byId.get(field.fieldId());
            if (stored != null && field.type().typeId() != Type.TypeID.UNKNOWN) {
                field(field, position, stored, group);
            } else {
                absent.add(new Absent(path.stream().map(PathField::position).toList(), position, field));
            }
        }
        if (built < path.size()) {
            levelsOnly(group);
        }
    }

    /** A field within a struct, or within the repeated group of a list or map. */
    private void field(Types.NestedField field, int position, Stored stored, Stored parent) {
        Type type = field.type();
        // A repeated field outside a list is itself a list that cannot be null.
        boolean bareList = stored.repetition() > parent.repetition();
        InvalidParquetException.check(!bareList || type.isListType(), "a column is repeated where the table's is not");
        path.add(new PathField(
                position,
                parent.definition(),
                bareList ? parent.definition() : stored.definition(),
                parent.repetition(),
                field.isRequired()));
        switch (type.typeId()) {
            case STRUCT -> struct(type.asStructType(), stored);
            case LIST -> list(type.asListType(), stored, bareList);
            case MAP -> {
                Stored entries = repeated(stored);
                field(type.asMapType().fields().get(0), 0, entries.child(0), entries);
                field(type.asMapType().fields().get(1), 1, entries.child(1), entries);
            }
            case VARIANT -> variant(stored);
            case UNKNOWN -> levelsOnly(stored);
            default -> {
                InvalidParquetException.check(
                        stored.type().isPrimitive(), "a column is nested where the table's is not");
                PrimitiveType primitive = stored.type().asPrimitiveType();
                add(stored, Promotion.of(asStored ? primitive.withLogicalTypeAnnotation(null) : primitive, type));
            }
        }
        path.remove(path.size() - 1);
        built = Math.min(built, path.size());
    }

    private void list(Types.ListType type, Stored stored, boolean bare) {
        Stored repeated = bare ? stored : repeated(stored);
        // Old writers made the repeated field the element itself.
        boolean twoLevels = bare
                || ParquetSchemaUtil.determineListElementType(stored.type().asGroupType())
                        .isRepetition(Repetition.REPEATED);
        field(type.fields().get(0), 0, twoLevels ? repeated : repeated.child(0), repeated);
    }

    private void variant(Stored parent) {
        List<Stored> parts = parent.children();
        List<String> names = parts.stream().map(part -> part.type().getName()).toList();
        hasShreddedVariant |= names.contains("typed_value");
        for (Types.NestedField part : ColumnVector.VARIANT_PARTS.fields()) {
            if (!hasShreddedVariant) {
                InvalidParquetException.check(names.contains(part.name()), "a variant lacks its metadata or its value");
                field(part, part.fieldId(), parts.get(names.indexOf(part.name())), parent);
            }
        }
    }

    private static Stored repeated(Stored group) {
        Stored child = group.child(0);
        InvalidParquetException.check(child.repetition() > group.repetition(), "a list or map has no repeated field");
        return child;
    }

    private void levelsOnly(Stored stored) {
        Stored leaf = stored;
        while (!leaf.type().isPrimitive()) {
            leaf = leaf.child(0);
        }
        add(leaf, null);
    }

    private void add(Stored leaf, @Nullable Promotion promotion) {
        columns.add(new ColumnPlan(
                leaf.column(),
                leaf.type().asPrimitiveType(),
                leaf.definition(),
                leaf.repetition(),
                List.copyOf(path),
                built,
                promotion));
        built = path.size();
    }
}
