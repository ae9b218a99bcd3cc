package dev.firn.table.catalog;

import java.io.IOException;
import java.util.Collection;

/** Puts a data directory's new path into the files and journal entries that hold the old one. */
public interface Relocator {
    /**
     * Changes nothing, and throws unless the directory can be relocated without harm to what lies outside it.
     *
     * @param metadataFiles each table's current metadata file, as the catalog names it
     * @param originalExists whether a catalog is still at a former path, of which this one is then a copy
     */
    void check(DirectoryMove move, Collection<String> metadataFiles, boolean originalExists) throws IOException;

    /** Its changes are durable when it returns. If it is interrupted at any point, another call finishes the work. */
    void relocate(DirectoryMove move, Collection<String> metadataFiles, SqlDatabase database) throws IOException;

    /** The directory cannot be relocated as it is. The cause is given with the way on. */
    static RuntimeException refusal(DirectoryMove move, String cause) {
        return new MovedDataDirectoryException(
                "Cannot relocate %s (firn.data-dir): %s".formatted(move.directory(), cause));
    }
}
