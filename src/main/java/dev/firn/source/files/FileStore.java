package dev.firn.source.files;

/** A place that holds files. Firn only ever reads it. */
interface FileStore extends AutoCloseable {
    /** Takes what a listing finds. Each path is that within the location, with slashes. */
    interface Visitor {
        boolean wants(String path);

        void file(FoundFile file);

        /** Something that may hold records, and cannot be loaded. */
        void unusable(String location, String reason);
    }

    /** Goes through all files once, and reads none. */
    void list(Visitor visitor);

    /** Whether a listing can show a file that is still being written. */
    boolean showsUnfinishedFiles();

    @Override
    default void close() {}
}
