package dev.firn.table.dedup;

/**
 * A log whose offsets a table keeps.
 *
 * @param kind such as {@code kafka}
 * @param id never given to another log of this kind, as a name may be
 * @param name what people call it
 */
public record SourceId(String kind, String id, String name) {
    /** The kind of a table's own dead letters, which a replay reads as a log. */
    public static final String REPLAY = "replay";

    /** A replay goes on after a rollback, which stores the letters of the removed replays anew, under later ids. */
    boolean stopsOnRollback() {
        return !kind.equals(REPLAY);
    }

    String key() {
        return SourceOffsets.KEY_PREFIX + kind + "." + id;
    }
}
