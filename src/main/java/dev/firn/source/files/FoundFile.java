package dev.firn.source.files;

/**
 * One version of a file, as a listing has shown it.
 *
 * @param location its real path, or {@code s3://bucket/key}
 * @param version a hash of its size, and of its time of change or its ETag
 */
record FoundFile(String location, FileKey key, long size, long version, long modifiedMillis, Ranges content) {
    /** Reads the very version that was listed. */
    interface Ranges {
        /** Throws {@link UnavailableFileException} if the file has changed or is gone, or the store refuses this one file. */
        void read(long position, byte[] into, int offset, int length);
    }

    static FoundFile of(String location, long size, String tag, long modifiedMillis, Ranges content) {
        return new FoundFile(
                location,
                FileKey.of(location),
                size,
                FileKey.of(size + " " + tag).high(),
                modifiedMillis,
                content);
    }
}
