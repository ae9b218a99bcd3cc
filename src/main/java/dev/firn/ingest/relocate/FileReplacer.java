package dev.firn.ingest.relocate;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.github.luben.zstd.ZstdIOException;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.storage.parquet.reader.InvalidParquetException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.zip.ZipException;
import org.apache.avro.AvroRuntimeException;
import org.apache.iceberg.io.FileIO;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Replaces a file with an edited one in one step. The old file's bytes are never written to, as a hard link may share them
 * with the original directory. The caller syncs the folders.
 *
 * @param io syncs a file when it is closed
 */
record FileReplacer(FileIO io) {
    private static final Logger LOG = LoggerFactory.getLogger(FileReplacer.class);

    interface Edit {
        /** Writes the replacement at this location, and returns whether it differs. It need not be written if not. */
        boolean writeTo(String location) throws IOException;
    }

    interface StreamEdit {
        /** Returns whether what it wrote differs from what it read. */
        boolean copy(InputStream in, OutputStream out) throws IOException;
    }

    /** A file's content is not what its kind must have. */
    static final class DamagedException extends IOException {
        DamagedException(String reason) {
            super(reason);
        }
    }

    /**
     * Returns false if the file is damaged, and leaves it as it is. Crashes leave such files behind, and verify reports one
     * that a table needs.
     */
    boolean replace(Path file, Edit edit) throws IOException {
        Path replacement = file.resolveSibling(file.getFileName() + ".relocating");
        Files.deleteIfExists(replacement);
        try {
            if (edit.writeTo(replacement.toString())) {
                // The orphan sweep and the reader grace go by a file's age.
                Files.setLastModifiedTime(replacement, Files.getLastModifiedTime(file));
                Files.move(replacement, file, StandardCopyOption.ATOMIC_MOVE);
            }
            return true;
        } catch (IOException | RuntimeException e) {
            if (e instanceof IllegalStateException refusal) {
                throw refusal;
            }
            if (!isDamage(e)) {
                // The start reports only the innermost cause, which need not name the file.
                IOException failure = new IOException("Cannot relocate %s: %s".formatted(file, e));
                failure.addSuppressed(e);
                throw failure;
            }
            LOG.warn("Cannot relocate {}, which is cut off or corrupt: {}", file, e.toString());
            return false;
        } finally {
            Files.deleteIfExists(replacement);
        }
    }

    void replaceStream(Path file, StreamEdit edit) throws IOException {
        replace(file, location -> {
            try (InputStream in = new BufferedInputStream(Files.newInputStream(file));
                    OutputStream out =
                            new BufferedOutputStream(io.newOutputFile(location).create())) {
                return edit.copy(in, out);
            }
        });
    }

    /** Any other failure, such as a full disk, must stop the relocation, or a sound file would keep the old path. */
    private static boolean isDamage(Throwable e) {
        if (e instanceof AvroRuntimeException) {
            return e.getCause() == null || isDamage(e.getCause());
        }
        return e instanceof DamagedException
                || e instanceof EOFException
                || e instanceof BlockLayout.DamagedException
                || e instanceof JsonProcessingException
                || e instanceof ZipException
                || e instanceof ZstdIOException
                || e instanceof InvalidParquetException;
    }
}
