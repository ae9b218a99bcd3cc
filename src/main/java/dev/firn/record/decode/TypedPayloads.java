package dev.firn.record.decode;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Writes records as {@link TypedJson}. Those with the same types, as nearly all of a batch have, share one context. */
final class TypedPayloads {
    private List<Type> writerTypes = List.of();
    private @Nullable String avroSchema;
    private @Nullable String context;

    /**
     * The memory is left charged with what is new in the result.
     *
     * @param eventSchema the Avro schema of a change event
     */
    Payload of(
            InputFormat format,
            Tape record,
            List<Type> types,
            @Nullable String eventSchema,
            byte @Nullable [] extraFields,
            Reservation memory) {
        if (context == null || !writerTypes.equals(types) || !Objects.equals(avroSchema, eventSchema)) {
            writerTypes = List.copyOf(types);
            avroSchema = eventSchema;
            context = TypedJson.context(writerTypes, eventSchema);
            memory.grow(2L * context.length());
        }
        return new Payload(format, TypedJson.write(record, memory), context, extraFields);
    }
}
