package dev.firn.table.upsert;

/** Patches make rows that cannot be stored. The attempt is void, and later ones with the same {@link ChangeSet} refuse them. */
public final class RefusedPatchException extends RuntimeException {

    RefusedPatchException() {
        super("Cannot store the rows that some patches make", null, false, false);
    }
}
