package dev.firn.ingest.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.Zstd;
import dev.firn.model.table.UpsertKey;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * The state of a table for which an entry's batches were decoded. It heads the entry, so that the entry can be read whatever
 * becomes of the table.
 *
 * @param spec the partition spec of staged data files, as Iceberg's JSON
 * @param isUpsert whether the rows are changes, by the schema's identifier fields
 */
record EntryLayout(Schema schema, String spec, boolean isUpsert) {
    private static final byte VERSION = 1;

    static EntryLayout of(Schema schema, PartitionSpec spec, boolean isUpsert) {
        return new EntryLayout(schema, PartitionSpecParser.toJson(spec), isUpsert);
    }

    static EntryLayout of(TableMetadata table) {
        return of(table.schema(), table.spec(), UpsertKey.isUpsertMode(table.properties()));
    }

    /** The start of an entry. */
    byte[] toHeader() {
        byte[] text = String.join("\n", isUpsert ? "upsert" : "append", spec, SchemaParser.toJson(schema))
                .getBytes(UTF_8);
        byte[] packed = Zstd.compress(text);
        return ByteBuffer.allocate(1 + Integer.BYTES + packed.length)
                .put(VERSION)
                .putInt(packed.length)
                .put(packed)
                .array();
    }

    /** Takes the header off an entry, and returns the bytes that {@link #parse} reads. Equal bytes mean equal layouts. */
    static byte[] readHeader(DataInputStream entry) throws IOException {
        ValidationException.check(
                entry.readByte() == VERSION, "Cannot read an entry of the journal: upgrade this Firn");
        return entry.readNBytes(entry.readInt());
    }

    static EntryLayout parse(byte[] packed) {
        String[] lines =
                new String(Zstd.decompress(packed, (int) Zstd.getFrameContentSize(packed)), UTF_8).split("\n", 3);
        return new EntryLayout(SchemaParser.fromJson(lines[2]), lines[1], lines[0].equals("upsert"));
    }

    /** Whether rows of this layout are rows of the other as they stand. */
    boolean hasRowsOf(EntryLayout other) {
        return isUpsert == other.isUpsert && schema.sameSchema(other.schema);
    }

    /** Whether patches and deletes of this layout name the same rows in the other. */
    boolean hasKeyOf(EntryLayout other) {
        return isUpsert && other.isUpsert && schema.identifierFieldIds().equals(other.schema.identifierFieldIds());
    }
}
