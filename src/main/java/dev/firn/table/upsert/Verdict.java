package dev.firn.table.upsert;

/** What becomes of one change, given the other changes of its key. */
sealed interface Verdict {
    Verdict APPLY = new Apply();
    Verdict SUPERSEDE = new Supersede();

    /** The change is applied as it was sent. */
    record Apply() implements Verdict {}

    /** Its row has a higher version, so it has no effect. */
    record Supersede() implements Verdict {}

    /** It is a bad record. */
    record Refuse(String reason) implements Verdict {}
}
