package dev.firn.table.upsert;

import java.util.Set;

/** What becomes of one change, given the other changes of its key. */
sealed interface Verdict {
    Verdict APPLY = new Apply();
    Verdict SUPERSEDE = new Supersede();

    /** The change is applied as it was sent. */
    record Apply() implements Verdict {}

    /** Newer patches have given some of the row's fields. The change sets only these others, by their ids. */
    record Merge(Set<Integer> fields) implements Verdict {}

    /** Newer changes leave nothing of it. */
    record Supersede() implements Verdict {}

    /** It is a bad record. */
    record Refuse(String reason) implements Verdict {}
}
