package dev.firn.source.postgres;

/** What one of a route's tables needs next. */
sealed interface Plan {
    /**
     * It takes the changes after its position.
     *
     * @param deadLetters how many of its source's rows or changes it lacks, as they became dead letters
     */
    record Follow(MirrorState state, ChangeEncoder encoder, long deadLetters) implements Plan {}

    /** All its rows are replaced, unless its state has another generation by then. That is empty if it has no state. */
    record Copy(String reason, String generation) implements Plan {}

    /** A commit changes its columns or its state. The commit does nothing if the table has changed since it was read. */
    record Adjust(Runnable commit) implements Plan {}

    /** It cannot be fed, so the server need not keep its changes. */
    record Stop(CatalogTable.Obstacle obstacle) implements Plan {}

    /** An operator has paused it. The server keeps its changes. */
    record Pause() implements Plan {}

    /** It is no longer the route's. */
    record Leave() implements Plan {}
}
