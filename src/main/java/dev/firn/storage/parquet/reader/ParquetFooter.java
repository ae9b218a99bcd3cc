package dev.firn.storage.parquet.reader;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firn.runtime.memory.Reservation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.io.InputFile;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.KeyValue;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.schema.MessageType;

/** A file's footer. Its row groups stay in Thrift's form, as converting all of them costs more than a small file's rows. */
public final class ParquetFooter {
    private static final byte[] MAGIC = "PAR1".getBytes(US_ASCII);
    private static final int TAIL_BYTES = Integer.BYTES + MAGIC.length;
    private static final int HEAP_BYTES_A_BYTE = 12;
    // A list takes two levels of a Parquet schema, and firn.limits.depth allows up to 100 nested lists.
    private static final int MAX_DEPTH = 256;

    private final FileMetaData metadata;

    private ParquetFooter(FileMetaData metadata) {
        this.metadata = metadata;
    }

    /**
     * Reads the footer alone, and charges for it.
     *
     * @throws InvalidParquetException if the file has none
     */
    public static ParquetFooter read(InputFile file, Reservation memory) {
        try (FileInput in = new FileInput(file)) {
            return read(in, memory);
        }
    }

    static ParquetFooter read(FileInput in, Reservation memory) {
        InvalidParquetException.check(in.length() > MAGIC.length + TAIL_BYTES, "it is too short for Parquet");
        in.bufferEnd();
        in.seek(in.length() - TAIL_BYTES);
        byte[] tail = new byte[TAIL_BYTES];
        int read = in.read(tail, 0, TAIL_BYTES);
        int bytes = ByteBuffer.wrap(tail).order(ByteOrder.LITTLE_ENDIAN).getInt();
        InvalidParquetException.check(
                read == TAIL_BYTES
                        && Arrays.equals(tail, Integer.BYTES, TAIL_BYTES, MAGIC, 0, MAGIC.length)
                        && bytes > 0
                        && bytes < in.length() - TAIL_BYTES,
                "it does not end in a Parquet footer");
        memory.grow((long) HEAP_BYTES_A_BYTE * bytes);
        in.seek(in.length() - TAIL_BYTES - bytes);
        FileMetaData metadata = ThriftStructs.read(new FileMetaData(), in, bytes);
        long rows = 0;
        for (RowGroup group : metadata.getRow_groups()) {
            rows += group.getNum_rows();
            InvalidParquetException.check(group.getNum_rows() >= 0 && rows >= 0, "a row group has fewer than no rows");
        }
        // Some writers leave the total at 0.
        InvalidParquetException.check(
                rows == metadata.getNum_rows() || metadata.getNum_rows() == 0,
                "its row groups do not add up to its rows");
        metadata.getSchema().stream()
                .filter(ParquetFooter::hasNewerLogicalType)
                .forEach(SchemaElement::unsetLogicalType);
        return new ParquetFooter(metadata.setNum_rows(rows));
    }

    /**
     * Whether the column has a logical type that this version of parquet-java does not know, for which Thrift leaves
     * the union empty. Such a column is read as its physical type.
     */
    private static boolean hasNewerLogicalType(SchemaElement element) {
        return element.isSetLogicalType() && !element.getLogicalType().isSet();
    }

    public long rows() {
        return metadata.getNum_rows();
    }

    public List<RowGroup> rowGroups() {
        return metadata.getRow_groups();
    }

    /** The schema, whose leaves are in the order of each row group's columns. */
    public MessageType schema() {
        requireShallow();
        try {
            return new ParquetMetadataConverter()
                    .fromParquetMetadata(new FileMetaData(metadata.getVersion(), metadata.getSchema(), 0, List.of()))
                    .getFileMetaData()
                    .getSchema();
        } catch (IOException | RuntimeException e) {
            throw new InvalidParquetException("its schema is not valid", e);
        }
    }

    /** What parquet-java was given for this key when it wrote the file. Other writers copy the keys of the files they read. */
    public Optional<String> property(String key) {
        if (!metadata.isSetKey_value_metadata()
                || !String.valueOf(metadata.getCreated_by()).startsWith("parquet-mr ")) {
            return Optional.empty();
        }
        return metadata.getKey_value_metadata().stream()
                .filter(pair -> key.equals(pair.getKey()))
                .findFirst()
                .map(KeyValue::getValue);
    }

    /** Equal for files that have the same schema. */
    List<SchemaElement> schemaKey() {
        return metadata.getSchema();
    }

    private void requireShallow() {
        Deque<Integer> childrenLeft = new ArrayDeque<>();
        for (SchemaElement element : metadata.getSchema()) {
            while (!childrenLeft.isEmpty() && childrenLeft.peek() <= 0) {
                childrenLeft.pop();
            }
            if (!childrenLeft.isEmpty()) {
                childrenLeft.push(childrenLeft.pop() - 1);
            }
            childrenLeft.push(element.getNum_children());
            InvalidParquetException.check(childrenLeft.size() <= MAX_DEPTH, "its schema nests too deep");
        }
    }
}
