package dev.firn.model.vector;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.iceberg.types.Type;

/**
 * Writes a batch's vectors as they lie in memory, and adds them to a batch of the same schema again. The journal stores these
 * bytes, so they must never change: see docs/internals/stored-formats.md.
 */
public final class VectorCodec {
    private static final int END_OF_FIELDS = -1;

    private final DataInput in;
    private byte[] value = new byte[256];

    private VectorCodec(DataInput in) {
        this.in = in;
    }

    public static void write(ColumnBatch batch, DataOutput out) throws IOException {
        write(batch.root(), batch.schema().asStruct(), out);
    }

    /** Adds the rows after those that the batch has. */
    public static void read(DataInput in, ColumnBatch batch) throws IOException {
        new VectorCodec(in).read(batch.root(), batch.schema().asStruct(), batch.rows());
    }

    private static void write(ColumnVector vector, Type type, DataOutput out) throws IOException {
        boolean hasGaps = vector.lastSlot() != vector.size() - 1;
        out.writeInt(vector.size());
        out.writeBoolean(hasGaps);
        for (int index = 0; index < vector.size(); index++) {
            if (hasGaps) {
                out.writeInt(vector.slot(index));
            }
            if (vector instanceof LongVector longs) {
                out.writeLong(longs.values()[index]);
            } else if (vector instanceof BytesVector bytes) {
                out.writeInt(bytes.end(index) - bytes.start(index));
                out.write(bytes.data(), bytes.start(index), bytes.end(index) - bytes.start(index));
            } else if (vector instanceof RepeatedVector repeated) {
                out.writeInt(repeated.end(index) - repeated.start(index));
            }
        }
        if (vector instanceof StructVector || vector instanceof RepeatedVector) {
            Type.NestedType nested = partsOf(type);
            for (int position = 0; position < nested.fields().size(); position++) {
                ColumnVector part = vector instanceof StructVector struct
                        ? struct.filled(position)
                        : ((RepeatedVector) vector).part(position);
                if (part != null && part.size() > 0) {
                    out.writeInt(position);
                    write(part, nested.fields().get(position).type(), out);
                }
            }
            out.writeInt(END_OF_FIELDS);
        }
    }

    /** {@code firstSlot} is the slot here that stands for the stored slot 0. */
    private void read(ColumnVector vector, Type type, int firstSlot) throws IOException {
        int firstInnerSlot = vector instanceof RepeatedVector repeated ? repeated.start(vector.size()) : vector.size();
        int size = in.readInt();
        boolean hasGaps = in.readBoolean();
        for (int index = 0; index < size; index++) {
            readValue(vector, firstSlot + (hasGaps ? in.readInt() : index));
        }
        if (vector instanceof StructVector || vector instanceof RepeatedVector) {
            for (int position = in.readInt(); position != END_OF_FIELDS; position = in.readInt()) {
                ColumnVector part = vector instanceof StructVector struct
                        ? struct.field(position)
                        : ((RepeatedVector) vector).part(position);
                read(part, partsOf(type).fields().get(position).type(), firstInnerSlot);
            }
        }
    }

    private void readValue(ColumnVector vector, int slot) throws IOException {
        if (vector instanceof LongVector longs) {
            longs.add(slot, in.readLong());
        } else if (vector instanceof BytesVector bytes) {
            int length = in.readInt();
            int extra = Math.max(0, length - value.length);
            bytes.memory.grow(extra);
            value = extra > 0 ? new byte[length] : value;
            in.readFully(value, 0, length);
            bytes.add(slot, value, 0, length);
            bytes.memory.shrink(extra);
        } else if (vector instanceof RepeatedVector repeated) {
            repeated.add(slot);
            for (int elements = in.readInt(); elements > 0; elements--) {
                repeated.addElement();
            }
        } else {
            ((StructVector) vector).add(slot);
        }
    }

    private static Type.NestedType partsOf(Type type) {
        return type.isVariantType() ? ColumnVector.VARIANT_PARTS : type.asNestedType();
    }
}
