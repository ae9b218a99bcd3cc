package dev.firn.storage.io;

import org.apache.iceberg.io.FileIO;

/** Files that are written for one commit. Several threads may write them at once. */
public interface UncommittedFiles {
    /**
     * Reads and deletes any of the table's files, and adds those that it creates to this set. Manifests and manifest
     * lists get size-bounded blocks. Closing a file only starts its sync. Give each new file a unique name: an object
     * store is not asked whether it is taken.
     */
    FileIO io();

    /**
     * Returns once every closed file of the set, and its directory entry, would survive a power cut. After one failure
     * every later call fails too: write the files again in a new set.
     */
    void sync();

    /**
     * Deletes the set's files, as far as that is possible. Call it only if no commit that names them can still land.
     */
    void discard();
}
