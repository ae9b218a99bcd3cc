package dev.firn.record.transform;

import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** What an expression can read. */
enum Variable {
    RECORD,
    ENVELOPE,
    HEADERS,
    NOW;

    String identifier() {
        return name().toLowerCase(Locale.ROOT);
    }

    static Optional<Variable> named(String identifier) {
        return Stream.of(values())
                .filter(variable -> variable.identifier().equals(identifier))
                .findFirst();
    }
}
