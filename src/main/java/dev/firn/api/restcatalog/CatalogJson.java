package dev.firn.api.restcatalog;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firn.api.inspect.PropertyRedactor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Objects;
import org.apache.iceberg.rest.RESTRequest;
import org.apache.iceberg.rest.RESTResponse;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;

/**
 * Reads the requests of Iceberg's REST protocol, and writes its replies. It has a mapper of its own because Iceberg's
 * serializers are for Jackson 2, and Spring MVC uses Jackson 3.
 */
final class CatalogJson {
    private static final ObjectMapper JSON = new ObjectMapper()
            .setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .setDefaultPropertyInclusion(JsonInclude.Include.NON_NULL)
            .setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);

    static {
        RESTSerializers.registerAll(JSON);
    }

    private CatalogJson() {}

    static <T extends RESTRequest> T read(byte[] body, Class<T> type) {
        try {
            T request = JSON.readValue(body, type);
            Objects.requireNonNull(request, "send a JSON object").validate();
            return request;
        } catch (IOException | RuntimeException e) {
            throw new InvalidRequestException(
                    "Invalid body: "
                            + NestedExceptionUtils.getMostSpecificCause(e).getMessage(),
                    e);
        }
    }

    static ResponseEntity<byte[]> ok(RESTResponse response) {
        return reply(HttpStatus.OK, response);
    }

    /**
     * Replies with a table, without its hidden properties. They are removed from the JSON, since removing them from the
     * metadata object would also change its metadata log and its time of last update.
     */
    static ResponseEntity<byte[]> table(LoadTableResponse response) {
        ObjectNode tree = JSON.valueToTree(response);
        tree.withObject("/metadata/properties")
                .retain(PropertyRedactor.of(response.tableMetadata().properties())
                        .keySet());
        return reply(HttpStatus.OK, tree);
    }

    static ResponseEntity<byte[]> error(HttpStatus status, String type, @Nullable String message) {
        return reply(
                status,
                ErrorResponse.builder()
                        .responseCode(status.value())
                        .withType(type)
                        .withMessage(message)
                        .build());
    }

    private static ResponseEntity<byte[]> reply(HttpStatus status, Object body) {
        try {
            return ResponseEntity.status(status)
                    .contentType(MediaType.APPLICATION_JSON)
                    .body(JSON.writeValueAsBytes(body));
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }
}
