package dev.firn.table.deadletter;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/**
 * Dead letters in a side file of their main table, as an Avro container whose header holds the format's version. Each long
 * context is numbered, and written only with the first letter that has it. Each version has only added optional fields to
 * the one before, so one Avro schema reads them all.
 */
final class StagedDeadLetterFile {
    /** A letter, and the number of the main table's commit that stored it. */
    record Entry(long commit, DeadLetter letter) {}

    private static final String VERSION_KEY = "firn.version";
    private static final String VERSION = "4";
    private static final List<String> RELEASED_VERSIONS = List.of("1", "2", "3");
    private static final Schema SCHEMA = SchemaBuilder.record("DeadLetter")
            .fields()
            .requiredString("format")
            .requiredBytes("payload")
            .optionalString("context")
            .optionalBytes("extra_fields")
            .requiredString("reason")
            .optionalString("field")
            .requiredString("origin")
            .requiredLong("received_micros")
            .optionalInt("context_number")
            .nullableString("operation", ChangeMode.DEFAULT.operation().name())
            .nullableString("envelope", ChangeMode.DEFAULT.envelope().name())
            .optionalBytes("key")
            .optionalString("key_format")
            .optionalString("key_context")
            .nullableLong("arrival", 0)
            .nullableLong("commit", DeadLetter.UNKNOWN_COMMIT)
            .optionalString("payload_file")
            .optionalString("schema_subject")
            .optionalString("key_schema_subject")
            .endRecord();

    private StagedDeadLetterFile() {}

    static void write(OutputFile file, List<Entry> letters) {
        try (OutputStream out = file.create();
                DataFileWriter<GenericRecord> writer = new DataFileWriter<>(new GenericDatumWriter<>(SCHEMA))) {
            writer.setCodec(CodecFactory.zstandardCodec(1))
                    .setMeta(VERSION_KEY, VERSION)
                    .create(SCHEMA, out);
            Map<String, Integer> contexts = new HashMap<>();
            for (Entry letter : letters) {
                writer.append(toRecord(letter, contexts));
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write dead letters to " + file.location(), e);
        }
    }

    /** Gives the letters in order, for as long as {@code each} returns true. */
    static void read(InputFile file, long count, Predicate<Entry> each) {
        try (InputStream in = file.newStream();
                DataFileStream<GenericRecord> records = new DataFileStream<>(in, new GenericDatumReader<>(SCHEMA))) {
            String version = String.valueOf(records.getMetaString(VERSION_KEY));
            boolean isReleased = RELEASED_VERSIONS.contains(version);
            List<String> contexts = new ArrayList<>();
            ValidationException.check(
                    isReleased || version.equals(VERSION),
                    "Cannot read the dead letters in %s: upgrade this Firn",
                    file.location());
            for (long i = 0; i < count; i++) {
                // If a file is cut off within a block, Avro reports its end and no error.
                ValidationException.check(
                        records.hasNext(),
                        "Invalid dead-letter file %s, which is cut off: restore it",
                        file.location());
                GenericRecord record = records.next();
                DeadLetter letter = toLetter(record, contexts);
                if (!each.test(new Entry(
                        (Long) record.get("commit"), isReleased ? ReleasedLetters.upgrade(letter) : letter))) {
                    return;
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read dead letters from " + file.location(), e);
        }
    }

    private static GenericRecord toRecord(Entry entry, Map<String, Integer> contexts) {
        DeadLetter letter = entry.letter();
        Payload raw = letter.raw();
        byte[] extraFields = raw.extraFields();
        GenericRecord record = new GenericData.Record(SCHEMA);
        record.put("format", raw.format().name());
        record.put("payload", ByteBuffer.wrap(raw.bytes()));
        boolean repeated = letter.hasLongContext() && contexts.putIfAbsent(raw.context(), contexts.size()) != null;
        record.put("context", repeated ? null : raw.context());
        record.put("context_number", contexts.get(raw.context()));
        record.put("extra_fields", extraFields == null ? null : ByteBuffer.wrap(extraFields));
        record.put("reason", letter.reason());
        record.put("field", letter.field());
        record.put("origin", letter.origin());
        record.put("received_micros", DateTimeUtil.microsFromInstant(letter.receivedAt()));
        record.put("operation", letter.mode().operation().name());
        record.put("envelope", letter.mode().envelope().name());
        record.put("arrival", letter.arrival());
        record.put("commit", entry.commit());
        record.put("payload_file", letter.payloadFile());
        record.put("schema_subject", StoredCauses.schemaSubject(raw));
        Payload key = letter.key();
        if (key != null) {
            record.put("key", ByteBuffer.wrap(key.bytes()));
            record.put("key_format", key.format().name());
            record.put("key_context", key.context());
            record.put("key_schema_subject", StoredCauses.schemaSubject(key));
        }
        return record;
    }

    private static DeadLetter toLetter(GenericRecord record, List<String> contexts) {
        String context = text(record, "context");
        if (record.get("context_number") instanceof Integer number) {
            if (context != null) {
                contexts.add(context);
            }
            context = contexts.get(number);
        }
        Payload raw = new Payload(
                InputFormat.valueOf(record.get("format").toString()),
                ByteBuffers.toByteArray((ByteBuffer) record.get("payload")),
                context,
                ByteBuffers.toByteArray((ByteBuffer) record.get("extra_fields")));
        return new DeadLetter(
                raw.withCause(StoredCauses.of(text(record, "schema_subject"), text(record, "payload_file"))),
                record.get("reason").toString(),
                text(record, "field"),
                record.get("origin").toString(),
                Instant.EPOCH.plus((Long) record.get("received_micros"), ChronoUnit.MICROS),
                new ChangeMode(
                        ChangeMode.Operation.valueOf(record.get("operation").toString()),
                        ChangeMode.Envelope.valueOf(record.get("envelope").toString())),
                record.get("key") instanceof ByteBuffer key
                        ? new Payload(
                                        InputFormat.valueOf(
                                                record.get("key_format").toString()),
                                        ByteBuffers.toByteArray(key),
                                        text(record, "key_context"),
                                        null)
                                .withCause(StoredCauses.of(text(record, "key_schema_subject"), null))
                        : null,
                (Long) record.get("arrival"));
    }

    private static @Nullable String text(GenericRecord record, String field) {
        return Objects.toString(record.get(field), null);
    }
}
