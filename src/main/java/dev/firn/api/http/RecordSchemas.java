package dev.firn.api.http;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.api.inspect.ManifestListing;
import dev.firn.api.inspect.TableActivity;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.TableDefinition;
import dev.firn.source.replay.DeadLetterReplay;
import io.swagger.v3.core.converter.AnnotatedType;
import io.swagger.v3.core.converter.ModelConverter;
import io.swagger.v3.core.converter.ModelConverterContext;
import io.swagger.v3.core.util.Json;
import io.swagger.v3.oas.models.media.Schema;
import java.lang.reflect.RecordComponent;
import java.util.Iterator;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;
import tools.jackson.databind.util.RawValue;

/** Carries the nullness of record components into the OpenAPI document, as swagger-core does not read JSpecify's. */
@Component
final class RecordSchemas implements ModelConverter {
    // Generated clients use the names of schemas, so those stay when a class is renamed.
    private static final Map<Class<?>, String> NAMES = Map.of(
            TableDefinition.class, "Declaration",
            ColumnDefinition.class, "ColumnDeclaration",
            IngestResult.RecordError.class, "Fault",
            DeadLetterReplay.ReplayResult.class, "Outcome",
            ManifestListing.class, "Manifests",
            TableActivity.class, "Activity");

    @Override
    public @Nullable Schema<?> resolve(
            AnnotatedType type, ModelConverterContext context, Iterator<ModelConverter> chain) {
        Class<?> raw = Json.mapper().constructType(type.getType()).getRawClass();
        if (raw == RawValue.class) {
            return new Schema<>().typesItem("object");
        }
        if (NAMES.containsKey(raw)) {
            type.name(NAMES.get(raw));
        }
        Schema<?> resolved = chain.hasNext() ? chain.next().resolve(type, context, chain) : null;
        Schema<?> model = context.getDefinedModels().get(NAMES.getOrDefault(raw, raw.getSimpleName()));
        if (raw.isRecord() && model != null) {
            for (RecordComponent component : raw.getRecordComponents()) {
                describe(component, model);
            }
        }
        return resolved;
    }

    private static void describe(RecordComponent component, Schema<?> model) {
        Schema<?> property = model.getProperties().get(component.getName());
        if (property == null || component.getAccessor().isAnnotationPresent(JsonInclude.class)) {
            return;
        }
        if (!component.getAnnotatedType().isAnnotationPresent(Nullable.class)) {
            model.addRequiredItem(component.getName());
        } else if (property.get$ref() == null) {
            property.addType("null");
        }
    }
}
