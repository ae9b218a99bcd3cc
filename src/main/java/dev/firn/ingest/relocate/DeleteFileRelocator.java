package dev.firn.ingest.relocate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.storage.parquet.reader.ParquetReader;
import dev.firn.table.catalog.DirectoryMove;
import dev.firn.table.catalog.Relocator;
import dev.firn.table.deletes.PositionWriter;
import dev.firn.table.scan.PositionDeleteReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.util.JsonUtil;
import org.springframework.util.StreamUtils;

/** Relocates the names of data files inside position delete files and deletion vectors. Each method returns false for a damaged file. */
record DeleteFileRelocator(DirectoryMove move, FileReplacer files) {
    private static final long STEP_BYTES = 1 << 20;
    private static final byte[] PUFFIN_MAGIC = "PFA1".getBytes(UTF_8);
    // A Puffin file ends with its footer's JSON, the length of that, four bytes of flags, and the magic.
    private static final int PUFFIN_TAIL_BYTES = 12;
    private static final String REFERENCED_FILE = "referenced-data-file";

    private interface Rows {
        /** The same array is given for as long as the path stays the same. */
        void add(byte[] movedPath, long position);
    }

    /** The optional copy of each deleted row is left out, as no reader needs it. */
    boolean parquet(Path file) throws IOException {
        return files.replace(file, location -> {
            if (!read(file, (path, position) -> {})) {
                return false;
            }
            try (PositionWriter writer =
                    new PositionWriter(Map.of(), new OneLocation(file, location, move), files.io())) {
                read(file, writer::add);
                writer.finish();
            }
            return true;
        });
    }

    /** Only the footer names data files, so each vector stays at its offset. */
    boolean puffin(Path file) throws IOException {
        return files.replace(file, location -> {
            long tailStart = Files.size(file) - PUFFIN_TAIL_BYTES;
            ByteBuffer tail =
                    ByteBuffer.wrap(bytes(file, tailStart, PUFFIN_TAIL_BYTES)).order(ByteOrder.LITTLE_ENDIAN);
            if (!tail.slice(8, 4).equals(ByteBuffer.wrap(PUFFIN_MAGIC))) {
                throw new FileReplacer.DamagedException("it has no footer");
            }
            if (tail.getInt(4) != 0) {
                // The footer is compressed. Readers go by the manifest's entry, which names the data file too.
                return false;
            }
            long footerStart = tailStart - tail.getInt(0);
            JsonNode footer = JsonUtil.mapper().readTree(bytes(file, footerStart, tail.getInt(0)));
            boolean changed = false;
            for (JsonNode blob : footer.path("blobs")) {
                String target = blob.path("properties").path(REFERENCED_FILE).asText();
                if (move.changes(target)) {
                    ((ObjectNode) blob.get("properties")).put(REFERENCED_FILE, move.apply(target));
                    changed = true;
                }
            }
            if (changed) {
                byte[] json = JsonUtil.mapper().writeValueAsBytes(footer);
                try (InputStream in = Files.newInputStream(file);
                        OutputStream out = files.io().newOutputFile(location).create()) {
                    StreamUtils.copyRange(in, out, 0, footerStart - 1);
                    out.write(json);
                    byte[] newTail = new byte[PUFFIN_TAIL_BYTES];
                    tail.putInt(0, json.length).get(0, newTail);
                    out.write(newTail);
                }
            }
            return changed;
        });
    }

    /** Returns whether any path has moved. */
    private boolean read(Path file, Rows action) {
        ParquetReader reader =
                new ParquetReader(PositionDeleteReader.SCHEMA, null, new MemoryBudget(OfHeap.VERIFICATION.bytes()));
        boolean changed = false;
        byte[] path = {};
        byte[] moved = {};
        try (ParquetReader.OpenFile open = reader.open(files.io().newInputFile(file.toString()), Map.of())) {
            long at = 0;
            while (at < open.rows()) {
                try (ReservedBatch read = open.read(at, open.rows(), STEP_BYTES)) {
                    ColumnBatch batch = read.batch();
                    BytesVector paths = (BytesVector) batch.root().field(0);
                    long[] positions = ((LongVector) batch.root().field(1)).values();
                    for (int row = 0; row < batch.rows(); row++) {
                        if (!Arrays.equals(paths.data(), paths.start(row), paths.end(row), path, 0, path.length)) {
                            path = Arrays.copyOfRange(paths.data(), paths.start(row), paths.end(row));
                            moved = move.apply(new String(path, UTF_8)).getBytes(UTF_8);
                            changed |= !Arrays.equals(path, moved);
                        }
                        action.add(moved, positions[row]);
                    }
                    at += batch.rows();
                }
            }
        }
        return changed;
    }

    private static byte[] bytes(Path file, long start, int length) throws IOException {
        if (start < 0 || length < 0) {
            throw new FileReplacer.DamagedException("it is too short");
        }
        try (InputStream in = Files.newInputStream(file)) {
            in.skipNBytes(start);
            return in.readNBytes(length);
        }
    }

    /** A manifest's entry stands for one file, so the writer must not begin a second. */
    private static final class OneLocation implements LocationProvider {
        private final String location;
        private final RuntimeException tooLarge;
        private boolean isTaken;

        OneLocation(Path file, String location, DirectoryMove move) {
            this.location = location;
            this.tooLarge = Relocator.refusal(
                    move,
                    "%s has too many deletes for one file of Firn's. Move the directory back, relocate it there, and compact the table"
                            .formatted(file));
        }

        @Override
        public String newDataLocation(String fileName) {
            if (isTaken) {
                throw tooLarge;
            }
            isTaken = true;
            return location;
        }

        @Override
        public String newDataLocation(PartitionSpec spec, StructLike partition, String fileName) {
            return newDataLocation(fileName);
        }
    }
}
