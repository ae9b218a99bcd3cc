package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.RecordAction;
import dev.firn.record.tape.FieldEditor;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * A record with what a transform has done for it, as one object on a tape. It is what a dead letter keeps, and what a router
 * hands to a table. Its values are masked, so whatever was computed from them must be kept too. Dead letters store this, so
 * its names never change: see docs/internals/stored-formats.md.
 */
public record Memo(Tape tape) {
    /** The fields of a memo. */
    public enum Part {
        /** The record's own fields. */
        RECORD,
        /** The results of the expressions that are done, by their columns. */
        COMPUTED,
        /** For an update that gives its row another key, the row before it, transformed. */
        FORMER,
        /** What the expressions that have failed read of the envelope. */
        ENVELOPE,
        /** The same of the headers. */
        HEADERS,
        /** The digests of the steps that are done, split by spaces. */
        DONE,
        /** What the record does, if its change event has said that. */
        ACTION,
        /** Why a router could not transform the record. */
        FAILURE;

        @SuppressWarnings("ImmutableEnumChecker") // Only tapes see the array, and they do not write to it.
        private final byte[] label = name().toLowerCase(Locale.ROOT).getBytes(UTF_8);

        void addTo(Tape memo) {
            memo.addName(label, 0);
        }

        void addTo(Tape memo, String text) {
            addTo(memo);
            memo.add(TokenType.TEXT, text);
        }
    }

    /** The part's value, or -1. */
    public int tokenOf(Part part) {
        return tape.valueOf(0, part.label);
    }

    public Optional<RecordAction> action() {
        return text(Part.ACTION).map(name -> RecordAction.valueOf(name.toUpperCase(Locale.ROOT)));
    }

    /** Adds to the open memo on a tape what its record does. */
    public static void addAction(RecordAction action, Tape memo) {
        Part.ACTION.addTo(memo, action.name().toLowerCase(Locale.ROOT));
    }

    /** Adds to the open memo on a tape the transformed row that its update replaces. */
    public static void addFormer(Tape row, Tape memo) {
        Part.FORMER.addTo(memo);
        int copy = memo.size();
        memo.copyValue(row, 0);
        forgetTypes(memo, copy);
    }

    /** The numbers of a row's types mean nothing among those of another. */
    private static void forgetTypes(Tape tape, int value) {
        int names = tape.kind(value) == TokenType.OBJECT ? 1 : 0;
        for (int part = value + 1; part < tape.after(value); part = tape.after(part + names)) {
            if (names > 0) {
                tape.setWriterType(part, 0);
            }
            forgetTypes(tape, part + names);
        }
    }

    /** Makes one of its objects the record on another tape. */
    public void copyTo(Part part, Tape record) {
        record.begin(tape.writerTypes());
        record.copyValue(tape, tokenOf(part));
    }

    /** Copies all of it to another tape, with masks that its table may have got since. */
    public void copyMasked(FieldEditor masks, Tape to) {
        to.add(TokenType.OBJECT, 0);
        for (int name = 1; name < tape.after(0); name = tape.after(name + 1)) {
            to.copy(tape, name);
            masks.copyRecord(tape, name + 1, to);
        }
        to.end(0);
    }

    Optional<String> text(Part part) {
        int token = tokenOf(part);
        return token < 0
                ? Optional.empty()
                : Optional.of(new String(tape.bytes(token), tape.from(token), tape.length(token), UTF_8));
    }

    Set<String> done() {
        return Set.copyOf(List.of(text(Part.DONE).orElse("").split(" ", -1)));
    }
}
