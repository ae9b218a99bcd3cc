package dev.firn.bench;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;

/** One request's records. */
record Body(String type, byte[] bytes, int rows) {
    static final String NDJSON = "application/x-ndjson";

    interface Generator {
        Body body(int first, int rows);
    }

    /** So many rows, in bodies of which only the last may be smaller. */
    static List<Body> generate(int rows, int rowsEach, Generator generator) {
        return IntStream.range(0, (rows + rowsEach - 1) / rowsEach)
                .parallel()
                .mapToObj(i -> generator.body(i * rowsEach, Math.min(rowsEach, rows - i * rowsEach)))
                .toList();
    }

    Body gzipped() {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new Body(type, packed.toByteArray(), rows);
    }

    boolean isGzip() {
        return bytes.length > 1 && bytes[0] == 0x1f && bytes[1] == (byte) 0x8b;
    }

    static long rows(List<Body> bodies) {
        return bodies.stream().mapToLong(Body::rows).sum();
    }
}
