package dev.firn.record.format.protobuf;

import com.google.protobuf.Descriptors.Descriptor;
import org.jspecify.annotations.Nullable;

/** The built-in messages that stand for one value. */
enum WellKnownType {
    TIMESTAMP,
    DURATION,
    WRAPPER,
    EMPTY,
    STRUCT,
    VALUE,
    LIST_VALUE,
    DATE,
    TIME_OF_DAY,
    DECIMAL;

    @SuppressWarnings("ReferenceEquality") // A user's file may use the same names.
    static @Nullable WellKnownType of(Descriptor message) {
        if (BuiltInFiles.named(message.getFile().getName()) != message.getFile()) {
            return null;
        }
        return switch (message.getFullName()) {
            case "google.protobuf.Timestamp" -> TIMESTAMP;
            case "google.protobuf.Duration" -> DURATION;
            case "google.protobuf.Empty" -> EMPTY;
            case "google.protobuf.Struct" -> STRUCT;
            case "google.protobuf.Value" -> VALUE;
            case "google.protobuf.ListValue" -> LIST_VALUE;
            case "google.type.Date" -> DATE;
            case "google.type.TimeOfDay" -> TIME_OF_DAY;
            case "google.type.Decimal" -> WRAPPER;
            case "confluent.type.Decimal" -> DECIMAL;
            default -> message.getFile().getName().equals("google/protobuf/wrappers.proto") ? WRAPPER : null;
        };
    }
}
