package dev.firn.source.kafka;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import dev.firn.source.kafka.SchemaRegistryClient.Answer;
import dev.firn.source.kafka.SchemaRegistryClient.Question;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Gives the messages of one batch the formats and schemas that their ids name. It asks the registry once for each. */
final class SchemaResolver {
    private static final int MAX_SCHEMA_CHARS = 16 << 20;
    private static final String NO_PREFIX = "Cannot read the value in the Confluent wire format, which starts"
            + " with a zero byte and a schema id: check the producer's serializer and the route's format";

    private final SchemaRegistryClient registry;
    private final @Nullable InputFormat expected;
    private final Map<Question, Answer> answers = new HashMap<>();
    private long schemaChars;

    /** With no {@code expected} format, a schema may be of any type. */
    SchemaResolver(SchemaRegistryClient registry, @Nullable InputFormat expected) {
        this.registry = registry;
        this.expected = expected;
    }

    /** Takes the id off a message that can be read. Any other keeps all its bytes. */
    void resolve(MessageArena messages, int message, String subject) {
        Payload value = messages.payload(message);
        ByteBuffer bytes = value.view();
        SchemaId id = SchemaId.read(bytes);
        if (id == null) {
            messages.setUnreadable(message, new UnreadableCause.NoSchemaId(), NO_PREFIX);
            return;
        }
        Answer answer = answer(id, subject, bytes);
        if (answer.usable()) {
            messages.setFormat(message, answer.format(), answer.text(), bytes.position() - value.from());
        } else {
            messages.setUnreadable(message, new UnreadableCause.MissingSchema(subject), answer.text());
        }
    }

    private Answer answer(SchemaId id, String subject, ByteBuffer rest) {
        Answer schema = ask(new Question(id, subject, List.of()));
        if (schema.usable() && expected != null && schema.format() != expected) {
            String type = schema.format() == InputFormat.AVRO_RECORD
                    ? "AVRO"
                    : schema.format().name();
            return Answer.unusable(
                    id,
                    "its type is %s, which is not the route's format. Replay it, and set format to %s if more follow"
                            .formatted(type, type.toLowerCase(Locale.ROOT)));
        }
        if (schema.format() != InputFormat.PROTOBUF) {
            return schema;
        }
        List<Integer> indexes = SchemaId.readIndexes(rest);
        return indexes == null
                ? Answer.unusable(id, "no message indexes follow it. Check the producer's serializer")
                : ask(new Question(id, subject, indexes));
    }

    private Answer ask(Question question) {
        Answer answer = answers.get(question);
        if (answer == null) {
            answer = schemaChars < MAX_SCHEMA_CHARS
                    ? registry.lookUp(question)
                    : Answer.unusable(question.id(), "its batch has 16 MB of other schemas. Replay it");
            answers.put(question, answer);
            schemaChars += answer.usable() ? answer.chars() : 0;
        }
        return answer;
    }
}
