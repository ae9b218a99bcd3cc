package dev.firn.record.format.avro;

import dev.firn.record.format.BoundedBuffer;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.StreamCodec;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.text.Excerpts;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.zip.CRC32;
import org.apache.avro.file.DataFileConstants;
import org.jspecify.annotations.Nullable;
import org.xerial.snappy.Snappy;

/** The records of an Avro container file. One block is held at a time, and all together obey the decoded size limit. */
public final class AvroContainerReader implements RecordReader {
    private static final List<String> CODECS = List.of("null", "deflate", "snappy", "zstandard", "bzip2");
    private static final byte[] SCHEMA_KEY = DataFileConstants.SCHEMA.getBytes(StandardCharsets.UTF_8);
    private static final byte[] CODEC_KEY = DataFileConstants.CODEC.getBytes(StandardCharsets.UTF_8);

    private final Payload message;
    private final Tape tape;
    private final Function<String, CompiledAvroSchema> schemas;
    private final ScopedReservation memory;
    private final AvroInput file;
    private @Nullable CompiledAvroSchema schema;
    private String codec = "null";
    private byte[] marker = {};
    private AvroInput block = new AvroInput(new byte[0], 0, 0);
    private int heldBytes;
    private long allowedBytes;
    private long recordsLeft;
    private int start;

    public AvroContainerReader(
            Payload message,
            Tape tape,
            Function<String, CompiledAvroSchema> schemas,
            Limits limits,
            ScopedReservation memory) {
        this.message = message;
        this.tape = tape;
        this.schemas = schemas;
        this.memory = memory;
        this.file = new AvroInput(message.bytes(), 0, message.bytes().length);
        this.allowedBytes = limits.decodedSize().toBytes();
    }

    @Override
    public boolean next() {
        if (schema == null && file.remaining() > 0) {
            String text;
            try {
                text = readHeader();
            } catch (MalformedInputException e) {
                throw invalid(e);
            }
            schema = schemas.apply(text);
        }
        try {
            if (schema == null || !findRecord()) {
                return false;
            }
            start = block.position();
            schema.read(block, tape);
            return true;
        } catch (MalformedInputException e) {
            throw invalid(e);
        }
    }

    private MalformedInputException invalid(MalformedInputException cause) {
        return new MalformedInputException("Invalid Avro container before byte " + file.position() + ": "
                + cause.reason() + ". Send a whole file, as an Avro library's file writer makes it");
    }

    /** Returns the writer schema. */
    private String readHeader() {
        byte[] magic = DataFileConstants.MAGIC;
        if (!file.matchesFrom(file.skip(Math.min(magic.length, file.remaining())), magic)) {
            throw new MalformedInputException("it does not start with Obj");
        }
        String text = "";
        for (long count = file.readCount(); count > 0; count = file.readCount()) {
            for (long i = 0; i < count; i++) {
                int key = file.skipSized();
                boolean isSchema = file.matchesFrom(key, SCHEMA_KEY);
                boolean isCodec = file.matchesFrom(key, CODEC_KEY);
                int value = file.skipSized();
                if ((isSchema || isCodec) && file.position() - value > CompiledAvroSchema.MAX_CHARS) {
                    throw new MalformedInputException("its schema or codec name is longer than 1 MB");
                }
                text = isSchema ? file.textFrom(value) : text;
                codec = isCodec ? file.textFrom(value) : codec;
            }
        }
        if (!CODECS.contains(codec)) {
            throw new MalformedInputException(
                    "codec " + Excerpts.of(codec) + " is not one of " + String.join(", ", CODECS));
        }
        marker = Arrays.copyOfRange(file.bytes(), file.skip(DataFileConstants.SYNC_SIZE), file.position());
        return text;
    }

    private boolean findRecord() {
        while (recordsLeft == 0) {
            if (block.remaining() > 0) {
                throw new MalformedInputException("a block holds more than its records");
            }
            if (file.remaining() == 0) {
                return false;
            }
            readBlock();
        }
        recordsLeft--;
        return true;
    }

    private void readBlock() {
        recordsLeft = file.readLong();
        int from = file.skipSized();
        int to = file.position();
        if (!file.matchesFrom(file.skip(marker.length), marker)) {
            throw new MalformedInputException("a block does not end with the file's sync marker");
        }
        memory.shrink(heldBytes);
        block = new AvroInput(file.bytes(), from, to);
        if (!codec.equals("null")) {
            byte[] expanded = expand(from, to);
            heldBytes = expanded.length;
            allowedBytes -= heldBytes;
            block = new AvroInput(expanded, 0, heldBytes);
        }
        // A record with no data takes no bytes, so without this bound a tiny block could claim any number of records.
        if (recordsLeft < 0 || recordsLeft > block.remaining()) {
            throw new MalformedInputException(
                    "a block of " + block.remaining() + " bytes claims " + recordsLeft + " records");
        }
    }

    private byte[] expand(int from, int to) {
        try {
            if (codec.equals("snappy")) {
                return expandSnappy(from, to - from - Integer.BYTES);
            }
            StreamCodec compression = switch (codec) {
                case "deflate" -> StreamCodec.DEFLATE;
                case "zstandard" -> StreamCodec.ZSTD;
                default -> StreamCodec.BZIP2;
            };
            return BoundedBuffer.of(compression.expanding(file.bytes(), from, to), allowedBytes, memory);
        } catch (IOException e) {
            throw new MalformedInputException("a block cannot be decompressed as " + codec);
        }
    }

    private byte[] expandSnappy(int from, int length) throws IOException {
        // Once the block is known to be valid, the length that it claims is true.
        if (length <= 0 || !Snappy.isValidCompressedBuffer(file.bytes(), from, length)) {
            throw new IOException("Invalid Snappy block");
        }
        int size = Snappy.uncompressedLength(file.bytes(), from, length);
        if (size < 0 || size > allowedBytes) {
            throw BoundedBuffer.tooLarge();
        }
        memory.grow(size);
        byte[] expanded = new byte[size];
        Snappy.uncompress(file.bytes(), from, length, expanded, 0);
        CRC32 checksum = new CRC32();
        checksum.update(expanded);
        if ((int) checksum.getValue() != ByteBuffer.wrap(file.bytes()).getInt(from + length)) {
            throw new IOException("Invalid checksum");
        }
        return expanded;
    }

    @Override
    public int rawLength() {
        return block.position() - start;
    }

    @Override
    public Payload raw() {
        byte[] record = Arrays.copyOfRange(block.bytes(), start, block.position());
        return new Payload(
                InputFormat.AVRO_RECORD, record, Objects.requireNonNull(schema).text(), message.extraFields());
    }
}
