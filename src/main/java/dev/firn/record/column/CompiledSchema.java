package dev.firn.record.column;

import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;

/** A schema compiled for storing records. It is immutable and does not refer to the schema, so it can be cached by it. */
public final class CompiledSchema {
    public final CompiledField root;
    private final int size;

    public CompiledSchema(Schema schema) {
        this(schema.asStruct(), "");
    }

    /**
     * Compiles a struct as if it were a whole row. {@code path} is the struct's full name, with which its fields' paths
     * begin.
     */
    public CompiledSchema(Types.StructType struct, String path) {
        AtomicInteger count = new AtomicInteger();
        this.root = new CompiledField(Types.NestedField.required(-1, "row", struct), null, path, false, count);
        this.size = count.get();
    }

    /** The number of fields at all levels, and one for the row. */
    public int size() {
        return size;
    }
}
