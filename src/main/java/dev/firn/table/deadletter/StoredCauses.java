package dev.firn.table.deadletter;

import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import org.jspecify.annotations.Nullable;

/** An {@link UnreadableCause} as the fields in which rows and pending files store it. */
final class StoredCauses {
    private StoredCauses() {}

    /** The subject under which a replay looks for the payload's schema, if the payload waits for one. */
    static @Nullable String schemaSubject(Payload payload) {
        return payload.cause() instanceof UnreadableCause.MissingSchema schema ? schema.subject() : null;
    }

    static @Nullable UnreadableCause of(@Nullable String schemaSubject, @Nullable String payloadFile) {
        if (payloadFile != null) {
            return new UnreadableCause.InFile(payloadFile);
        }
        return schemaSubject == null ? null : new UnreadableCause.MissingSchema(schemaSubject);
    }
}
