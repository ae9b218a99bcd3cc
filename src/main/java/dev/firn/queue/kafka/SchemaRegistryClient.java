package dev.firn.queue.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.concurrent.Futures;
import dev.firn.format.avro.CompiledAvroSchema;
import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.springframework.http.HttpHeaders;
import org.springframework.util.StringUtils;
import org.springframework.web.util.UriUtils;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads schemas from a registry that speaks Confluent's API. Thread-safe. */
final class SchemaRegistryClient {
    /** Starts the reason of each unusable answer. Stored dead letters are known by it, so it never changes. */
    static final String NO_SCHEMA = "Cannot read a value with schema id ";

    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int CACHED_CHARS = 8 << 20;
    private static final int CACHE_ENTRY_CHARS = 200;
    // For one id: its own reply, and those for all that it refers to.
    private static final int MAX_REPLY_BYTES = 4 << 20;
    private static final int MAX_REFERENCES = 500;
    private static final int MAX_CAUSE_CHARS = 300;
    private static final int SCHEMA_NOT_FOUND = 40403;

    /** A schema that stands alone, or else the reason why no record with its id can be read. */
    record Answer(boolean usable, String text) {}

    private record Reply(URI uri, int status, JsonNode json) {}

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
    private final Cache<Integer, Answer> schemas = Caffeine.newBuilder()
            .maximumWeight(CACHED_CHARS)
            .<Integer, Answer>weigher(
                    (id, answer) -> CACHE_ENTRY_CHARS + answer.text().length())
            .build();

    SchemaRegistryClient(RegistrySettings settings) {
        this.settings = settings;
    }

    static Answer unusable(int id, String reason) {
        return new Answer(false, NO_SCHEMA + id + ": " + reason);
    }

    /**
     * The registry's answer for a schema id. Only schemas are remembered, as an unknown id may be given out later.
     *
     * @throws ServiceUnavailableException if it gave none: it is down, refuses the credentials, or is not at this URL
     */
    Answer lookUp(int id) {
        Answer answer = schemas.getIfPresent(id);
        try {
            if (answer == null) {
                answer = new Answer(true, join(new Lookup().textsOf(id)));
                schemas.put(id, answer);
            }
            return answer;
        } catch (UnusableSchemaException e) {
            return unusable(id, String.valueOf(e.getMessage()));
        }
    }

    /** The last schema, with those before it that it refers to written in place. */
    private static String join(List<String> texts) throws UnusableSchemaException {
        String joined;
        try {
            Schema.Parser parser = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
            texts.subList(0, texts.size() - 1).forEach(parser::parse);
            joined = parser.parse(texts.get(texts.size() - 1)).toString();
        } catch (RuntimeException | StackOverflowError e) {
            // Avro's parser throws many kinds beside its own, and recurses through named types.
            throw new UnusableSchemaException("it is not valid Avro. " + shortened(Futures.describe(e)));
        }
        if (joined.length() > CompiledAvroSchema.MAX_CHARS) {
            throw new UnusableSchemaException("it is longer than 1 MB. Send a smaller schema");
        }
        return joined;
    }

    private static String shortened(String text) {
        return StringUtils.truncate(text, MAX_CAUSE_CHARS);
    }

    /** The requests for one schema id. */
    private final class Lookup {
        private final List<String> texts = new ArrayList<>();
        private final Set<String> references = new HashSet<>();
        private long replyBytes;

        /** The schemas that this one refers to, each once and before its first use, and then its own. */
        List<String> textsOf(int id) throws UnusableSchemaException {
            Reply reply = get("/schemas/ids/" + id);
            // A bare 404 may come from a proxy or a wrong URL, and must not turn a whole topic into dead letters.
            if (reply.status() == 404 && reply.json().path("error_code").asInt(0) == SCHEMA_NOT_FOUND) {
                throw new UnusableSchemaException(
                        "the registry does not know it. Check that the producer uses the same registry");
            }
            add(reply);
            return texts;
        }

        private void add(Reply reply) throws UnusableSchemaException {
            JsonNode entry = reply.json();
            if (reply.status() != 200 || !entry.path("schema").isString()) {
                throw new ServiceUnavailableException(
                        "Cannot get a schema from %s, which answers %d: check the registry, and the URL and credentials in firn.kafka.schema-registry",
                        reply.uri(), reply.status());
            }
            String type = entry.path("schemaType").asString("AVRO");
            if (!type.equals("AVRO") && !type.isEmpty()) {
                throw new UnusableSchemaException("its type is " + shortened(type) + ". Send Avro");
            }
            for (JsonNode reference : entry.path("references")) {
                if (references.add(reference.path("name").asString(""))) {
                    add(referredTo(
                            reference.path("subject").asString(""),
                            reference.path("version").asInt(0)));
                }
            }
            texts.add(entry.path("schema").asString());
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
