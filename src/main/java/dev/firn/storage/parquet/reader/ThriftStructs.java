package dev.firn.storage.parquet.reader;

import java.io.InputStream;
import java.io.UncheckedIOException;
import shaded.parquet.org.apache.thrift.TBase;
import shaded.parquet.org.apache.thrift.TException;
import shaded.parquet.org.apache.thrift.protocol.TCompactProtocol;
import shaded.parquet.org.apache.thrift.transport.TIOStreamTransport;

/** Reads footers and page headers. parquet-java's own helper would allocate up to 100 MB for a length that one claims. */
final class ThriftStructs {
    private ThriftStructs() {}

    /** Fills the struct, in which no string or list may be longer than this. */
    static <T extends TBase<?, ?>> T read(T struct, InputStream in, long maxLength) {
        try {
            struct.read(new TCompactProtocol(new TIOStreamTransport(in), maxLength, maxLength));
            return struct;
        } catch (UncheckedIOException e) {
            throw e;
        } catch (TException | RuntimeException | StackOverflowError e) {
            // Thrift has no check of its own for a negative length, or for endless nesting.
            throw new InvalidParquetException("its footer or a page header cannot be parsed", e);
        }
    }
}
