package dev.firn.record.tape;

import java.util.Arrays;

/** Compares values on tapes. */
public final class TapeValues {
    private TapeValues() {}

    /** Whether two tokens, each with all its content, are the same. They may be on one tape. */
    public static boolean areSame(Tape left, int first, Tape right, int second) {
        int count = left.after(first) - first;
        if (count != right.after(second) - second) {
            return false;
        }
        for (int i = 0; i < count; i++) {
            int one = first + i;
            int other = second + i;
            boolean same = left.kind(one) == right.kind(other)
                    && switch (left.kind(one)) {
                        case OBJECT, ARRAY -> left.after(one) - one == right.after(other) - other;
                        case TEXT, CELL, NUMBER, BINARY ->
                            Arrays.equals(
                                    left.bytes(one),
                                    left.from(one),
                                    left.to(one),
                                    right.bytes(other),
                                    right.from(other),
                                    right.to(other));
                        default -> left.number(one) == right.number(other);
                    };
            if (!same) {
                return false;
            }
        }
        return true;
    }
}
