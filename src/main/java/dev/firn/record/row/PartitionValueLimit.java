package dev.firn.record.row;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.value.TruncateLowerBounds;
import dev.firn.runtime.memory.Limits;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Holds rows to {@code firn.limits.partition-value}, as a partition's value is repeated in every manifest list. */
public final class PartitionValueLimit {

    /** A column whose first {@code width} characters or bytes are a partition value, and its place in each struct above. */
    private record Source(CompiledField field, List<Integer> positions, int width) {}

    private final Source[] sources;
    private final long maxBytes;

    public PartitionValueLimit(PartitionSpec spec, CompiledSchema compiled, Limits limits) {
        List<Source> found = new ArrayList<>();
        for (PartitionField partition : spec.fields()) {
            int width = partition.transform().isIdentity() ? Integer.MAX_VALUE : TruncateLowerBounds.width(partition);
            if (width > 0) {
                find(compiled.root, partition.sourceId(), width, new ArrayList<>(), found);
            }
        }
        this.sources = found.toArray(Source[]::new);
        this.maxBytes = limits.partitionValue().toBytes();
    }

    /** The error for the row that was added last, or null. All earlier rows have passed. */
    public @Nullable BadRecordException check(StructVector rows) {
        for (Source source : sources) {
            ColumnVector column = rows;
            for (int level = 0; column != null && level < source.positions.size(); level++) {
                column = ((StructVector) column).filled(source.positions.get(level));
            }
            int length = column instanceof BytesVector values && values.size() > 0 ? lastLength(source, values) : 0;
            if (length > maxBytes) {
                return new BadRecordException(
                        source.field.path,
                        ("Cannot store a partition value of %d bytes from column %s, which is more than the %d bytes of"
                                        + " firn.limits.partition-value: send a shorter value, or partition by bucket or a narrow truncate")
                                .formatted(length, source.field.path, maxBytes));
            }
        }
        return null;
    }

    private int lastLength(Source source, BytesVector values) {
        int start = values.start(values.size() - 1);
        int end = values.end(values.size() - 1);
        if (end - start <= maxBytes || source.field.typeId != Type.TypeID.STRING) {
            return Math.min(end - start, source.width);
        }
        int at = start;
        for (int characters = 0; at < end; at++) {
            boolean continues = (values.data()[at] & 0xc0) == 0x80;
            if (!continues && characters++ == source.width) {
                break;
            }
        }
        return at - start;
    }

    private static void find(CompiledField struct, int id, int width, List<Integer> positions, List<Source> found) {
        for (int position = 0; position < struct.parts.length; position++) {
            CompiledField part = struct.parts[position];
            positions.add(position);
            if (part.typeId == Type.TypeID.STRUCT) {
                find(part, id, width, positions, found);
            } else if (part.definition.fieldId() == id
                    && (part.typeId == Type.TypeID.STRING
                            || part.typeId == Type.TypeID.BINARY
                            || part.typeId == Type.TypeID.FIXED)) {
                found.add(new Source(part, List.copyOf(positions), width));
            }
            positions.remove(positions.size() - 1);
        }
    }
}
