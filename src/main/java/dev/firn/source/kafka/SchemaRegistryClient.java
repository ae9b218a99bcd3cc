package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.avro.CompiledAvroSchema;
import dev.firn.record.format.protobuf.ProtobufSchemas;
import dev.firn.runtime.concurrent.Futures;
import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.util.StringUtils;
import org.springframework.web.util.UriUtils;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads schemas from a registry that speaks Confluent's API. Thread-safe. */
final class SchemaRegistryClient {
    private static final String IDS = "/schemas/ids/";
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int CACHED_CHARS = 8 << 20;
    private static final int CACHE_ENTRY_CHARS = 200;
    // For one id: its own reply, and those for all that it refers to.
    private static final int MAX_REPLY_BYTES = 4 << 20;
    private static final int MAX_REFERENCES = 500;
    private static final int MAX_CAUSE_CHARS = 300;
    private static final int SCHEMA_NOT_FOUND = 40403;

    /** A schema, or with {@code indexes} one message type of a Protobuf schema. */
    record Question(SchemaId id, String subject, List<Integer> indexes) {}

    /** A format with its schema, which stands alone, or else the reason why no record with its id can be read. */
    record Answer(InputFormat format, @Nullable String text) {
        static Answer unusable(SchemaId id, String reason) {
            return new Answer(
                    InputFormat.UNREADABLE, "Cannot read a value with schema id " + id.text() + ": " + reason);
        }

        boolean usable() {
            return format != InputFormat.UNREADABLE;
        }

        int chars() {
            return text == null ? 0 : text.length();
        }
    }

    private record Reply(URI uri, int status, JsonNode json) {
        /** A bare 404 may come from a proxy or a wrong URL, and must not turn a whole topic into dead letters. */
        boolean saysUnknown() {
            return status == 404 && json.path("error_code").asInt(0) == SCHEMA_NOT_FOUND;
        }
    }

    /** The registry has answered, and asking again soon would give the same. */
    private static final class UnusableSchemaException extends Exception {
        UnusableSchemaException(String reason) {
            super(reason);
        }
    }

    private final RegistrySettings settings;
    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(TIMEOUT)
            .build();
    private final Cache<Question, Answer> schemas = Caffeine.newBuilder()
            .maximumWeight(CACHED_CHARS)
            .<Question, Answer>weigher((question, answer) -> CACHE_ENTRY_CHARS + answer.chars())
            .build();

    SchemaRegistryClient(RegistrySettings settings) {
        this.settings = settings;
    }

    /**
     * The registry's answer for a schema id. Only schemas are remembered, as an unknown id may be given out later.
     *
     * @throws ServiceUnavailableException if it gave none: it is down, refuses the credentials, or is not at this URL
     */
    Answer lookUp(Question question) {
        Answer answer = schemas.getIfPresent(question);
        if (answer != null) {
            return answer;
        }
        try {
            answer = question.indexes().isEmpty()
                    ? new Lookup().schema(question.id(), question.subject())
                    : messageType(question);
        } catch (UnusableSchemaException | MalformedInputException e) {
            return Answer.unusable(question.id(), String.valueOf(e.getMessage()));
        }
        if (answer.usable()) {
            schemas.put(question, answer);
        }
        return answer;
    }

    private Answer messageType(Question question) {
        Answer file = lookUp(new Question(question.id(), question.subject(), List.of()));
        return file.format() == InputFormat.PROTOBUF
                ? new Answer(
                        InputFormat.PROTOBUF,
                        ProtobufSchemas.messageType(Objects.requireNonNull(file.text()), question.indexes()))
                : file;
    }

    /** An Avro schema with those that it refers to written in place. */
    private static String join(String text, Collection<String> referred) throws UnusableSchemaException {
        String joined;
        try {
            Schema.Parser parser = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
            referred.forEach(parser::parse);
            joined = parser.parse(text).toString();
        } catch (RuntimeException | StackOverflowError e) {
            // Avro's parser throws many kinds beside its own, and recurses through named types.
            throw new UnusableSchemaException("it is not valid Avro. " + shortened(Futures.describe(e)));
        }
        if (joined.length() > CompiledAvroSchema.MAX_CHARS) {
            throw new UnusableSchemaException("it is longer than 1 MB. Send a smaller schema");
        }
        return joined;
    }

    /** The start of a subject such as {@code :.prod:orders-value}, or nothing. */
    private static String contextOf(String subject) {
        return subject.startsWith(":.") ? subject.substring(0, subject.indexOf(':', 1) + 1) : "";
    }

    private static String shortened(String text) {
        return StringUtils.truncate(text, MAX_CAUSE_CHARS);
    }

    /** The requests for one schema id. */
    private final class Lookup {
        // The schemas that are referred to, by the reference's name, each before its first use.
        private final Map<String, String> texts = new LinkedHashMap<>();
        private final Set<String> references = new HashSet<>();
        private long replyBytes;

        Answer schema(SchemaId id, String subject) throws UnusableSchemaException {
            Reply reply = id.isGuid() ? byGuid(id) : byId(id, subject);
            if (reply.saysUnknown()) {
                throw new UnusableSchemaException(
                        "the registry does not know it. Check that the producer uses the same registry");
            }
            String text = textOf(reply);
            String type = reply.json().path("schemaType").asString("");
            if (type.equals("JSON")) {
                return new Answer(InputFormat.JSON, null);
            }
            addReferences(reply, "");
            return switch (type) {
                case "", "AVRO" -> new Answer(InputFormat.AVRO_RECORD, join(text, texts.values()));
                case "PROTOBUF" -> new Answer(InputFormat.PROTOBUF, ProtobufSchemas.file(text, texts));
                default ->
                    throw new UnusableSchemaException(
                            "its type is " + shortened(type) + ". Send Avro, Protobuf or JSON");
            };
        }

        /** Confluent's registry ends its search in the default context. Another may look in the subject alone. */
        private Reply byId(SchemaId id, String subject) throws UnusableSchemaException {
            Reply reply = get(IDS + id.text() + "?subject=" + UriUtils.encode(subject, UTF_8));
            return reply.status() == 404 ? get(IDS + id.text()) : reply;
        }

        /** A registry without GUIDs gives a bare 404, and any stray value that starts with a one would pause the route. */
        private Reply byGuid(SchemaId guid) throws UnusableSchemaException {
            Reply reply = get("/schemas/guids/" + guid.text());
            if (reply.status() == 404 && !reply.saysUnknown()) {
                Reply probe = get(IDS + 0);
                if (probe.saysUnknown() || probe.json().has("schema")) {
                    throw new UnusableSchemaException(
                            "the registry has no GUIDs. Check that the producer uses the same registry");
                }
            }
            return reply;
        }

        private String textOf(Reply reply) {
            if (reply.status() != 200 || !reply.json().path("schema").isString()) {
                throw new ServiceUnavailableException(
                        "Cannot get a schema from %s, which answers %d: check the registry, and the URL and credentials in firn.kafka.schema-registry",
                        reply.uri(), reply.status());
            }
            return reply.json().path("schema").asString();
        }

        /** A subject without a context is in that of the schema which refers to it. */
        private void addReferences(Reply reply, String askedSubject) throws UnusableSchemaException {
            String context = contextOf(reply.json().path("subject").asString(askedSubject));
            for (JsonNode reference : reply.json().path("references")) {
                String name = reference.path("name").asString("");
                if (references.add(name)) {
                    String named = reference.path("subject").asString("");
                    String subject = contextOf(named).isEmpty() ? context + named : named;
                    Reply referred =
                            referredTo(subject, reference.path("version").asInt(0));
                    String text = textOf(referred);
                    addReferences(referred, subject);
                    texts.put(name, text);
                }
            }
        }

        private Reply referredTo(String subject, int version) throws UnusableSchemaException {
            if (references.size() > MAX_REFERENCES) {
                throw new UnusableSchemaException(
                        "it has more than %d references. Send a smaller schema".formatted(MAX_REFERENCES));
            }
            Reply reply =
                    get("/subjects/" + UriUtils.encode(subject, UTF_8) + "/versions/" + version + "?deleted=true");
            // The registry has just answered at this URL. It calls a version such as 0 unprocessable.
            if (reply.status() == 404 || reply.status() == 422) {
                throw new UnusableSchemaException(
                        "it refers to version %d of subject %s, which the registry does not know. Register that, and replay"
                                .formatted(version, shortened(subject)));
            }
            return reply;
        }

        private Reply get(String path) throws UnusableSchemaException {
            URI uri = URI.create(settings.url().toString().replaceFirst("/+$", "") + path);
            HttpRequest.Builder request = HttpRequest.newBuilder(uri)
                    .timeout(TIMEOUT)
                    .header(HttpHeaders.ACCEPT, "application/vnd.schemaregistry.v1+json, application/json");
            settings.authorization().ifPresent(value -> request.header(HttpHeaders.AUTHORIZATION, value));
            ByteArrayOutputStream body = new ByteArrayOutputStream();
            CompletableFuture<HttpResponse<Void>> sent =
                    http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArrayConsumer(part -> {
                        if (body.size() <= MAX_REPLY_BYTES) {
                            part.ifPresent(body::writeBytes);
                        }
                    }));
            int status;
            try {
                // The request's own timeout ends with the headers.
                status = sent.copy()
                        .orTimeout(2 * TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                        .join()
                        .statusCode();
            } catch (CompletionException e) {
                sent.cancel(true);
                throw new ServiceUnavailableException(
                        Futures.unwrap(e), "Cannot reach the schema registry at %s", settings.url());
            }
            replyBytes += body.size();
            if (status == 200 && replyBytes > MAX_REPLY_BYTES) {
                throw new UnusableSchemaException(
                        "the registry's replies for it are longer than 4 MB. Send a smaller schema");
            }
            try {
                return new Reply(uri, status, JsonMapper.shared().readTree(body.toByteArray()));
            } catch (JacksonException e) {
                return new Reply(uri, status, JsonMapper.shared().missingNode());
            }
        }
    }
}
