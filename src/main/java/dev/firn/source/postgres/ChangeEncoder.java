package dev.firn.source.postgres;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** Turns the stream's changes into messages for one table. */
interface ChangeEncoder {
    /** One message, in the format {@link InputFormat#POSTGRES_COPY}. */
    @SuppressWarnings("ArrayRecordComponent") // Lines are never compared.
    record Line(ChangeMode.Operation operation, byte[] text, String context) {}

    /** Why the table cannot take this change, and so must be copied again. */
    Optional<String> whyCopy(SentChange change) throws SQLException;

    /** Messages that must be stored together. */
    List<Line> encode(SentChange change) throws SQLException;

    /** What the table gets first, at the position from which it is followed. */
    default List<Line> opening() {
        return List.of();
    }
}
