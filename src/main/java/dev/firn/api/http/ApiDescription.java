package dev.firn.api.http;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firn.model.schema.TableDefinition;
import io.swagger.v3.core.converter.ModelConverters;
import io.swagger.v3.core.util.Json31;
import io.swagger.v3.core.util.Yaml31;
import io.swagger.v3.oas.models.OpenAPI;
import io.swagger.v3.oas.models.Operation;
import io.swagger.v3.oas.models.parameters.Parameter;
import io.swagger.v3.oas.models.responses.ApiResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.springdoc.core.customizers.OpenApiCustomizer;
import org.springframework.core.io.ClassPathResource;
import org.springframework.stereotype.Component;

/**
 * Completes the OpenAPI document. Routes and reply types come from the controllers, so they cannot drift; prose,
 * examples, errors, request bodies and the route that is no controller come from the resources under openapi/.
 */
@Component
final class ApiDescription implements OpenApiCustomizer {
    private static final Map<String, String> ERRORS_OF_EVERY_ROUTE =
            Map.of("400", "Invalid", "401", "Unauthorized", "403", "Forbidden", "503", "Unavailable");

    @Override
    public void customise(OpenAPI api) {
        for (Class<?> unseen : List.of(TableDefinition.class, Appended.class)) {
            ModelConverters.getInstance(true).readAll(unseen).forEach(api.getComponents()::addSchemas);
        }
        OpenAPI whole = withProse(api);
        Map<String, Parameter> known = whole.getComponents().getParameters();
        whole.getPaths().values().stream()
                .flatMap(path -> path.readOperations().stream())
                .forEach(operation -> complete(operation, known));
        api.info(whole.getInfo())
                .servers(whole.getServers())
                .security(whole.getSecurity())
                .tags(whole.getTags())
                .paths(whole.getPaths())
                .components(whole.getComponents());
    }

    private static OpenAPI withProse(OpenAPI api) {
        JsonNode merged = Json31.mapper().valueToTree(api);
        try {
            for (String part : List.of("openapi/routes.yaml", "openapi/components.yaml")) {
                merged = Yaml31.mapper()
                        .readerForUpdating(merged)
                        .readValue(new ClassPathResource(part).getContentAsByteArray());
            }
            return Json31.mapper().treeToValue(merged, OpenAPI.class);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read the OpenAPI resources", e);
        }
    }

    private static void complete(Operation operation, Map<String, Parameter> known) {
        ERRORS_OF_EVERY_ROUTE.forEach(
                (status, name) -> operation.getResponses().putIfAbsent(status, new ApiResponse().$ref(name)));
        for (Parameter parameter : Objects.requireNonNullElse(operation.getParameters(), List.<Parameter>of())) {
            Parameter described = known.get(parameter.getName());
            if (described != null) {
                parameter.description(described.getDescription()).example(described.getExample());
            }
        }
    }
}
