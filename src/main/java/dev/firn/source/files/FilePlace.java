package dev.firn.source.files;

/**
 * How much of a file a table has.
 *
 * @param version that of the file when this was read
 * @param offset where the next record begins in the decoded bytes. In Parquet it counts rows
 * @param checksum of what lies before the offset. It shows whether another version of the file begins alike
 * @param done whether the file ended there
 */
record FilePlace(long version, long offset, int checksum, boolean done) {
    static final FilePlace START = new FilePlace(0, 0, 0, false);

    /** Whether the table has all of this version of the file. */
    boolean isEndOf(FoundFile file) {
        return done && version == file.version();
    }

    /** The same place, from which any version of the file that begins alike is read on. */
    FilePlace reopened() {
        return new FilePlace(0, offset, checksum, false);
    }
}
