package dev.firn.queue.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.concurrent.Futures;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.springframework.http.HttpHeaders;
import org.springframework.web.util.UriUtils;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads schemas from a registry that speaks Confluent's API. Thread-safe. */
final class SchemaRegistryClient {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int CACHED_CHARS = 8 << 20;
    private static final int SCHEMA_NOT_FOUND = 40403;

    /** A schema that stands alone, or else the reason why no record with its id can be read. */
    record Answer(boolean usable, String text) {}

    private final RegistrySettings settings;
    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(TIMEOUT)
            .build();
    private final Cache<Integer, Answer> schemas = Caffeine.newBuilder()
            .maximumWeight(CACHED_CHARS)
            .<Integer, Answer>weigher((id, answer) -> answer.text().length())
            .build();

    SchemaRegistryClient(RegistrySettings settings) {
        this.settings = settings;
    }

    /**
     * The registry's answer for a schema id. Only schemas are remembered, as an unknown id may be given out later.
     *
     * @throws IllegalStateException if it gave none: it is down, refuses the credentials, or is not at this URL
     */
    Answer lookUp(int id) {
        Answer answer = schemas.getIfPresent(id);
        if (answer == null) {
            answer = fetch(id);
            if (answer.usable()) {
                schemas.put(id, answer);
            }
        }
        return answer;
    }

    private Answer fetch(int id) {
        HttpResponse<String> response = get("/schemas/ids/" + id);
        // A bare 404 may come from a proxy or a wrong URL, and must not turn a whole topic into dead letters.
        if (response.statusCode() == 404 && json(response).path("error_code").asInt(0) == SCHEMA_NOT_FOUND) {
            return unusable(id, "the registry does not know it. Check that the producer uses the same registry");
        }
        JsonNode entry = entry(response);
        String type = entry.path("schemaType").asString("AVRO");
        if (!type.equals("AVRO") && !type.isEmpty()) {
            return unusable(id, "its type is " + type + ". Send Avro");
        }
        try {
            Schema.Parser parser = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
            return new Answer(true, parse(entry, parser, new HashSet<>()).toString());
        } catch (AvroRuntimeException e) {
            return unusable(id, "it is not valid Avro. " + e.getMessage());
        }
    }

    /** Parses the schemas that an entry refers to, each once, and then its own. */
    private Schema parse(JsonNode entry, Schema.Parser parser, Set<String> parsed) {
        for (JsonNode reference : entry.path("references")) {
            if (parsed.add(reference.path("name").asString())) {
                String subject = UriUtils.encode(reference.path("subject").asString(), UTF_8);
                int version = reference.path("version").asInt();
                parse(entry(get("/subjects/" + subject + "/versions/" + version + "?deleted=true")), parser, parsed);
            }
        }
        return parser.parse(entry.path("schema").asString());
    }

    private HttpResponse<String> get(String path) {
        HttpRequest.Builder request = HttpRequest.newBuilder(
                        URI.create(settings.url().toString().replaceFirst("/+$", "") + path))
                .timeout(TIMEOUT)
                .header(HttpHeaders.ACCEPT, "application/vnd.schemaregistry.v1+json, application/json");
        settings.authorization().ifPresent(value -> request.header(HttpHeaders.AUTHORIZATION, value));
        try {
            // The request's own timeout ends with the headers.
            return http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                    .orTimeout(2 * TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                    .join();
        } catch (CompletionException e) {
            throw new IllegalStateException("Cannot reach the schema registry at " + settings.url(), Futures.unwrap(e));
        }
    }

    private JsonNode entry(HttpResponse<String> response) {
        JsonNode entry = json(response);
        if (response.statusCode() != 200 || !entry.path("schema").isString()) {
            throw new IllegalStateException(
                    "Cannot get a schema from %s, which answers %d: check the registry, and the URL and credentials in firn.kafka.schema-registry"
                            .formatted(response.uri(), response.statusCode()));
        }
        return entry;
    }

    private static JsonNode json(HttpResponse<String> response) {
        try {
            return JsonMapper.shared().readTree(response.body());
        } catch (JacksonException e) {
            return JsonMapper.shared().missingNode();
        }
    }

    private static Answer unusable(int id, String reason) {
        return new Answer(false, "Cannot read a value with schema id " + id + ": " + reason);
    }
}
