package dev.firn.ingest;

import dev.firn.record.decode.RecordPlace;
import java.util.HashMap;
import java.util.Map;

/**
 * What earlier steps have found out about a batch that its table's metadata does not show.
 *
 * @param refused the records that the table's rows make bad ones, such as a patch of a missing row, with their reasons
 * @param passedTrial whether the table would refuse none of the other records
 * @param mayWiden false once a conversion for this batch was declined
 */
record Findings(Map<RecordPlace, String> refused, boolean passedTrial, boolean mayWiden) {
    static final Findings NONE = new Findings(Map.of(), false, true);

    /** After a commit has refused these records. A trial that refuses none is passed. */
    Findings withRefused(Map<RecordPlace, String> more) {
        Map<RecordPlace, String> all = new HashMap<>(refused);
        all.putAll(more);
        return new Findings(all, more.isEmpty(), mayWiden);
    }

    Findings withoutWidening() {
        return new Findings(refused, passedTrial, false);
    }
}
