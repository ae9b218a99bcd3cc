package dev.firn.decode;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.firn.batch.Limits;
import dev.firn.batch.Loan;
import dev.firn.batch.Message;
import dev.firn.schema.Tape;
import java.util.Objects;

/** Picks the parser for each message. Thread-safe. */
final class Formats {
    private static final int CACHED_SCHEMA_BYTES = 16 << 20;

    private final Limits limits;
    private final LoadingCache<String, AvroSchema> avroSchemas;

    Formats(Limits limits) {
        this.limits = limits;
        this.avroSchemas = Caffeine.newBuilder()
                .maximumWeight(CACHED_SCHEMA_BYTES)
                .<String, AvroSchema>weigher((text, schema) -> schema.weight())
                .executor(Runnable::run)
                .build(text -> new AvroSchema(text, limits));
    }

    int deepest() {
        return limits.depth();
    }

    /** Opens a message. The loan is for the parser's own buffers, and can be closed after the last record. */
    Records open(Message message, Tape tape, Loan memory) {
        return switch (message.format()) {
            case JSON -> new JsonRecords(message, tape, limits.depth());
            case NDJSON -> new NdjsonRecords(message, tape, limits.depth());
            case UNREADABLE ->
                new SingleRecord(
                        message,
                        () -> tape.refuse(Objects.requireNonNullElse(message.context(), "Cannot read this message")));
            case CSV, TSV -> new CsvRecords(message, tape, memory);
            case AVRO -> new AvroContainer(message, tape, avroSchemas::get, limits, memory);
            case AVRO_RECORD -> new SingleRecord(message, () -> readAvro(message, tape));
        };
    }

    private void readAvro(Message message, Tape tape) {
        AvroSchema schema = avroSchemas.get(Objects.requireNonNullElse(message.context(), ""));
        AvroInput in = new AvroInput(message.bytes(), 0, message.bytes().length);
        try {
            schema.read(in, tape);
            if (in.remaining() > 0) {
                throw new BrokenInput(in.remaining() + " bytes are left after it");
            }
        } catch (BrokenInput e) {
            tape.refuse("Invalid Avro record: " + e.reason() + ". Send it with the schema that wrote it");
        }
    }

    /** Adds the fields of a JSON object to the record on the tape. */
    void addFields(byte[] object, Tape tape) {
        try {
            if (tape.isSoundObject()) {
                new JsonScanner(tape, object, limits.depth(), false).moreFields();
            }
        } catch (BrokenInput e) {
            tape.refuse("Invalid JSON in the fields that are added to each record: " + e.reason());
        }
    }
}
