package dev.firn.storage.manifest;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.apache.avro.file.DataFileConstants;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.iceberg.io.PositionOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes the Avro file that Iceberg writes, and stores the same header and entries in blocks of Firn's sync interval, as
 * Iceberg has no setting for the size of blocks. Avro flushes after the header and after each block, so little is ever
 * held here.
 */
final class ReblockingStream extends PositionOutputStream {
    private final PositionOutputStream out;
    private final int intervalBytes;
    private final BiConsumer<String, List<Block>> onStored;
    private final ByteArrayOutputStream pending = new ByteArrayOutputStream();
    private @Nullable Container container;
    private boolean foreign;
    private boolean closed;
    private long finalBytes;
    private double compression = 1;

    private record Container(ContainerHeader header, BlockWriter blocks) {}

    ReblockingStream(PositionOutputStream out, int intervalBytes, BiConsumer<String, List<Block>> onStored) {
        this.out = out;
        this.intervalBytes = intervalBytes;
        this.onStored = onStored;
    }

    @Override
    public void write(int value) throws IOException {
        (foreign ? out : pending).write(value);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        (foreign ? out : pending).write(bytes, offset, length);
    }

    @Override
    public long getPos() throws IOException {
        return (container != null ? container.blocks().position() : out.getPos()) + pending.size();
    }

    /**
     * The file's length. After closing it is exact, as the manifest list records it. Before that it includes an
     * estimate for buffered entries, as Iceberg uses it to decide when to begin another manifest.
     */
    @Override
    public long storedLength() throws IOException {
        if (closed) {
            return finalBytes;
        }
        long buffered = container != null ? (long) (container.blocks().bufferedBytes() * compression) : 0;
        return out.getPos() + buffered + pending.size();
    }

    @Override
    public void flush() throws IOException {
        while (pending.size() > 0) {
            byte[] bytes = pending.toByteArray();
            ByteArrayInputStream in = new ByteArrayInputStream(bytes);
            try {
                if (container == null) {
                    takeHeader(bytes, in);
                } else {
                    takeBlock(container, in);
                }
            } catch (EOFException incomplete) {
                return;
            }
            pending.reset();
            in.transferTo(foreign ? out : pending);
        }
    }

    @Override
    public void close() throws IOException {
        // Iceberg closes some streams twice.
        if (closed) {
            return;
        }
        closed = true;
        List<Block> blocks = List.of();
        try (out) {
            flush();
            if (container == null) {
                pending.writeTo(out);
            } else if (pending.size() > 0) {
                throw new IOException("Cannot finish a manifest that ends in the middle of a block");
            } else {
                blocks = container.blocks().finish();
            }
            finalBytes = out.getPos();
        }
        if (container != null) {
            onStored.accept(container.header().kind(), blocks);
        }
    }

    private void takeHeader(byte[] bytes, ByteArrayInputStream in) throws IOException {
        Optional<ContainerHeader> found = ContainerHeader.read(decoder(in));
        out.write(bytes, 0, bytes.length - in.available());
        foreign = found.isEmpty();
        found.ifPresent(header -> container =
                new Container(header, new BlockWriter(out, header.codec(), header.marker(), intervalBytes)));
    }

    private void takeBlock(Container into, ByteArrayInputStream in) throws IOException {
        BinaryDecoder framing = decoder(in);
        long entries = framing.readLong();
        byte[] stored = new byte[framing.readInt()];
        framing.readFixed(stored);
        framing.readFixed(new byte[DataFileConstants.SYNC_SIZE]);
        byte[] encoded = into.header().codec().decompress().apply(stored);
        compression = (double) stored.length / encoded.length;

        BlockWriter blocks = into.blocks();
        // At Avro's own interval, Iceberg's writer has closed the block exactly where we would.
        boolean cutAlike = intervalBytes == DataFileConstants.DEFAULT_SYNC_INTERVAL && blocks.bufferedBytes() == 0;
        if (cutAlike || (long) blocks.bufferedBytes() + encoded.length <= intervalBytes) {
            blocks.addRun(entries, encoded, stored);
            return;
        }
        BinaryDecoder cursor = DecoderFactory.get().binaryDecoder(encoded, null);
        int start = 0;
        for (long i = 0; i < entries; i++) {
            GenericDatumReader.skip(into.header().schema(), cursor);
            int end = encoded.length - cursor.inputStream().available();
            blocks.add(encoded, start, end - start);
            start = end;
        }
    }

    private static BinaryDecoder decoder(InputStream in) {
        return DecoderFactory.get().directBinaryDecoder(in, null);
    }
}
