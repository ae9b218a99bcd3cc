package dev.firn.record.tape;

import org.jspecify.annotations.Nullable;

/** One record cannot be stored exactly. Nothing of it is left in any column or inferred type. */
public final class BadRecordException extends RuntimeException {

    private final @Nullable String field;
    private final String reason;

    public BadRecordException(@Nullable String field, String reason) {
        super(reason, null, false, false);
        this.field = field;
        this.reason = reason;
    }

    /** The path of the field at fault, if one is. */
    public @Nullable String field() {
        return field;
    }

    /** Names the field, the value and what to do. */
    public String reason() {
        return reason;
    }
}
