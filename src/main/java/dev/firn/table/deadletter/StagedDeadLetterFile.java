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
import java.util.Arrays;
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

/**
 * The dead letters of one commit, as an Avro container whose header holds the format's version. In version 2, each long
 * context is numbered and written only with its first letter. Version 3 adds what a letter was to do to an upsert table. A
 * file has the lowest version that holds its letters, so that older replicas read all that they can.
 */
final class StagedDeadLetterFile {
    private static final String VERSION_KEY = "firn.version";
    private static final String PLAIN_VERSION = "1";
    private static final String SHARED_CONTEXTS_VERSION = "2";
    private static final String CHANGES_VERSION = "3";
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
            .endRecord();

    private StagedDeadLetterFile() {}

    static void write(OutputFile file, List<DeadLetter> letters) {
        try (OutputStream out = file.create();
                DataFileWriter<GenericRecord> writer = new DataFileWriter<>(new GenericDatumWriter<>(SCHEMA))) {
            writer.setCodec(CodecFactory.zstandardCodec(1))
                    .setMeta(VERSION_KEY, versionFor(letters))
                    .create(SCHEMA, out);
            Map<String, Integer> contexts = new HashMap<>();
            for (DeadLetter letter : letters) {
                writer.append(toRecord(letter, contexts));
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write dead letters to " + file.location(), e);
        }
    }

    /** Gives the letters in order, for as long as {@code each} returns true. */
    static void read(InputFile file, long count, Predicate<DeadLetter> each) {
        try (InputStream in = file.newStream();
                DataFileStream<GenericRecord> records = new DataFileStream<>(in, new GenericDatumReader<>(SCHEMA))) {
            String version = records.getMetaString(VERSION_KEY);
            List<String> contexts = new ArrayList<>();
            ValidationException.check(
                    Arrays.asList(PLAIN_VERSION, SHARED_CONTEXTS_VERSION, CHANGES_VERSION)
                            .contains(version),
                    "Cannot read the dead letters in %s: upgrade this Firn",
                    file.location());
            for (long i = 0; i < count; i++) {
                // Avro takes a file that is cut off in a block for a shorter one.
                ValidationException.check(
                        records.hasNext(),
                        "Invalid dead-letter file %s, which is cut off: restore it",
                        file.location());
                if (!each.test(toLetter(records.next(), contexts))) {
                    return;
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read dead letters from " + file.location(), e);
        }
    }

    private static String versionFor(List<DeadLetter> letters) {
        if (letters.stream().anyMatch(DeadLetter::isChange)) {
            return CHANGES_VERSION;
        }
        return letters.stream().anyMatch(DeadLetter::hasLongContext) ? SHARED_CONTEXTS_VERSION : PLAIN_VERSION;
    }

    private static GenericRecord toRecord(DeadLetter letter, Map<String, Integer> contexts) {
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
        Payload key = letter.key();
        if (key != null) {
            record.put("key", ByteBuffer.wrap(key.bytes()));
            record.put("key_format", key.format().name());
            record.put("key_context", key.context());
        }
        return record;
    }

    private static DeadLetter toLetter(GenericRecord record, List<String> contexts) {
        String context = Objects.toString(record.get("context"), null);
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
                raw,
                record.get("reason").toString(),
                Objects.toString(record.get("field"), null),
                record.get("origin").toString(),
                Instant.EPOCH.plus((Long) record.get("received_micros"), ChronoUnit.MICROS),
                new ChangeMode(
                        ChangeMode.Operation.valueOf(record.get("operation").toString()),
                        ChangeMode.Envelope.valueOf(record.get("envelope").toString())),
                record.get("key") instanceof ByteBuffer key
                        ? new Payload(
                                InputFormat.valueOf(record.get("key_format").toString()),
                                ByteBuffers.toByteArray(key),
                                Objects.toString(record.get("key_context"), null),
                                null)
                        : null,
                (Long) record.get("arrival"));
    }
}
