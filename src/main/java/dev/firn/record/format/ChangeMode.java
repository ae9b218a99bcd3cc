package dev.firn.record.format;

import dev.firn.runtime.text.Excerpts;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the records of a message are to do to their table, as their sender has said. */
public record ChangeMode(Operation operation, Envelope envelope) {
    /** Nothing was said. */
    public static final ChangeMode DEFAULT = new ChangeMode(Operation.APPEND, Envelope.NONE);

    /** What is done with each record. Dead letters store these names, so they never change. */
    public enum Operation {
        /** Appends it, which on an upsert table is an upsert. */
        APPEND,
        /** Replaces the row with its key. Unlike an append, this needs an upsert table. */
        UPSERT,
        /** Changes the fields that it gives. */
        PATCH,
        /** Deletes by the key's fields. */
        DELETE,
        /** The message has no value, and deletes by its message key. No sender can say this. */
        TOMBSTONE,
        /** A patch that gives another key to the row which the message before it deletes. No sender can say this. */
        MOVE,
        /** Removes all rows. No sender can say this. */
        TRUNCATE;

        /**
         * The operation that a sender names.
         *
         * @throws IllegalArgumentException if there is none
         */
        public static Operation parse(String name) {
            return Stream.of(UPSERT, PATCH, DELETE)
                    .filter(operation -> operation.label().equals(name))
                    .findFirst()
                    .orElseThrow(() -> new IllegalArgumentException(
                            "Invalid op '%s': use upsert, patch or delete".formatted(Excerpts.of(name))));
        }

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** What lies around each row. Dead letters store these names, so they never change. */
    public enum Envelope {
        NONE,
        /** A Debezium change event, which names its own operation. */
        DEBEZIUM;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /**
     * The mode of a request's parameters or a route's settings.
     *
     * @throws IllegalArgumentException if they name none
     */
    public static ChangeMode parse(@Nullable String op, @Nullable String envelope) {
        if (envelope == null) {
            return op == null ? DEFAULT : of(Operation.parse(op));
        }
        if (!envelope.equals(Envelope.DEBEZIUM.label())) {
            throw new IllegalArgumentException(
                    "Invalid envelope '%s': use debezium, or leave it out".formatted(Excerpts.of(envelope)));
        }
        if (op != null) {
            throw new IllegalArgumentException(
                    "Invalid op '%s' beside an envelope, whose events name their own: leave it out"
                            .formatted(Excerpts.of(op)));
        }
        return new ChangeMode(Operation.APPEND, Envelope.DEBEZIUM);
    }

    public static ChangeMode of(Operation operation) {
        return new ChangeMode(operation, Envelope.NONE);
    }

    /** Whether each record is a whole row, as it stands. */
    public boolean isWholeRows() {
        return envelope == Envelope.NONE && (operation == Operation.APPEND || operation == Operation.UPSERT);
    }

    /** As a request would say it. Receipts depend on this text, so it never changes. */
    public String label() {
        return envelope == Envelope.NONE ? "op=" + operation.label() : "envelope=" + envelope.label();
    }
}
