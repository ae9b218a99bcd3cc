package dev.firn.convert;

import org.jspecify.annotations.Nullable;

/** One record cannot be stored exactly. Nothing of it is left in any column or inferred type. */
public final class BadRecordException extends RuntimeException {
    static final int EXCERPT_CHARS = 80;

    private final @Nullable String field;
    private final String reason;

    BadRecordException(@Nullable String field, String reason) {
        super(reason, null, false, false);
        this.field = field;
        this.reason = reason;
    }

    /** The path of the field at fault, if one is. */
    public @Nullable String field() {
        return field;
    }

    /** Names the field, the value and the remedy. */
    public String reason() {
        return reason;
    }

    /** As much of a user's text as a message should quote. */
    public static String shortened(String text) {
        if (text.length() <= EXCERPT_CHARS) {
            return text;
        }
        boolean splitsPair = Character.isLowSurrogate(text.charAt(EXCERPT_CHARS));
        return text.substring(0, splitsPair ? EXCERPT_CHARS - 1 : EXCERPT_CHARS) + "…";
    }

    static BadRecordException sentTwice(String path) {
        return new BadRecordException(
                path,
                "Cannot store two fields in column " + path
                        + ": send it once (case and surrounding spaces do not tell names apart)");
    }
}
