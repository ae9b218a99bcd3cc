package dev.firn.storage.parquet.reader;

import java.io.InputStream;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.PageHeader;

/** Finds the pages of one file, and loads them. */
final class PageLoader {
    private final FileInput in;
    private final PageDecompressor decompressor;

    PageLoader(FileInput in, PageDecompressor decompressor) {
        this.in = in;
        this.decompressor = decompressor;
    }

    /** Reads the header at this offset, and leaves the input at the page's content. */
    PageHeader header(long offset) {
        return header(in, offset, decompressor.maxPageBytes());
    }

    static PageHeader header(FileInput in, long offset, long maxBytes) {
        in.seek(offset);
        PageHeader header = ThriftStructs.read(new PageHeader(), in, Math.min(maxBytes, in.length() - offset));
        InvalidParquetException.check(
                header.getUncompressed_page_size() >= 0
                        && header.getCompressed_page_size() >= 0
                        && header.getCompressed_page_size() <= in.length() - in.position(),
                "a page does not fit in it");
        return header;
    }

    /** The offset after the page whose header was read last. */
    long endOf(PageHeader header) {
        return in.position() + header.getCompressed_page_size();
    }

    /** The content of the page whose header was read last. It is valid until the next page of its kind is loaded. */
    byte[] load(PageHeader header, CompressionCodec codec) {
        return decompressor.load(header, codec, new Section(in, endOf(header)));
    }

    /** Charges for working memory that lasts until {@link #release}. */
    void charge(long bytes) {
        decompressor.charge(bytes);
    }

    /** Gives back what the last column's pages were charged. */
    void release() {
        decompressor.release();
    }

    /** The input up to an offset. Closing it leaves the file open. */
    private static final class Section extends InputStream {
        private final FileInput in;
        private final long end;

        Section(FileInput in, long end) {
            this.in = in;
            this.end = end;
        }

        @Override
        public int read() {
            return available() > 0 ? in.read() : -1;
        }

        @Override
        public int read(byte[] target, int offset, int length) {
            return available() > 0 || length == 0 ? in.read(target, offset, Math.min(length, available())) : -1;
        }

        @Override
        public int available() {
            return (int) (end - in.position());
        }
    }
}
