package dev.firn.table.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.value.RescuedColumn;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;

/** Merges the rescued values of patches and their row. A rescued value stays until a later patch gives its field. */
final class RescuedMerger {
    // As text in UTF-16, in parts, and as the result.
    private static final int COPIES = 8;
    private static final int SOURCE_BYTES = 200;

    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxStringLength(Integer.MAX_VALUE)
                    .maxNumberLength(Integer.MAX_VALUE)
                    .maxNameLength(Integer.MAX_VALUE)
                    .build())
            .build();

    /** The fields that the patches after a source give. */
    private static final class LaterPatches {

        private final Set<Integer> given = new HashSet<>();
        // Those of them that are replaced with all that is in them: all but structs that are sent as objects.
        private final Set<Integer> replaced = new HashSet<>();

        void add(RowMerger.Source patch, Types.StructType type) {
            for (int position = 0; position < type.fields().size(); position++) {
                Types.NestedField field = type.fields().get(position);
                if (patch.gives(field)) {
                    given.add(field.fieldId());
                    if (patch.struct().filled(position) instanceof StructVector values
                            && values.indexOf(patch.index()) >= 0) {
                        add(
                                new RowMerger.Source(values, values.indexOf(patch.index()), patch.given()),
                                field.type().asStructType());
                    } else {
                        replaced.add(field.fieldId());
                    }
                }
            }
        }

        /** Whether they give the field that this pointer names, or replace one around it. */
        boolean replace(Types.StructType row, String pointer) {
            Types.StructType type = row;
            for (JsonPointer step = JsonPointer.compile(pointer); !step.matches(); step = step.tail()) {
                Types.NestedField field = type.field(step.getMatchingProperty());
                field = field != null ? field : type.caseInsensitiveField(step.getMatchingProperty());
                if (field == null || !given.contains(field.fieldId())) {
                    return false;
                }
                if (replaced.contains(field.fieldId())) {
                    return true;
                }
                type = field.type().asStructType();
            }
            return true;
        }
    }

    private RescuedMerger() {}

    /** Adds the merged object, if it has any value. The sources are as {@link RowMerger#add} takes them. */
    static void add(
            Schema schema,
            int position,
            List<RowMerger.Source> sources,
            BytesVector target,
            int slot,
            Reservation memory) {
        Map<String, String> merged = new LinkedHashMap<>();
        try (ScopedReservation work = new ScopedReservation(memory)) {
            LaterPatches later = new LaterPatches();
            Deque<Map<String, String>> oldestFirst = new ArrayDeque<>();
            for (RowMerger.Source source : sources) {
                BytesVector values = (BytesVector) source.struct().filled(position);
                int index = values == null ? -1 : values.indexOf(source.index());
                if (values != null && index >= 0) {
                    int length = values.end(index) - values.start(index);
                    work.grow(SOURCE_BYTES + (long) COPIES * length);
                    oldestFirst.push(parse(new String(values.data(), values.start(index), length, UTF_8)));
                    oldestFirst.element().keySet().removeIf(pointer -> later.replace(schema.asStruct(), pointer));
                }
                if (source.given() != null) {
                    later.add(source, schema.asStruct());
                }
            }
            oldestFirst.forEach(merged::putAll);
            if (merged.isEmpty()) {
                return;
            }
        }
        byte[] json = merged.entrySet().stream()
                .map(entry -> quote(entry.getKey()) + ":" + entry.getValue())
                .collect(Collectors.joining(",", "{", "}"))
                .getBytes(UTF_8);
        target.add(slot, json, 0, json.length);
    }

    /** Each value's JSON text as it stands, by its pointer. Other text, as an engine may have stored, is one value. */
    private static Map<String, String> parse(String json) {
        Map<String, String> values = new LinkedHashMap<>();
        try (JsonParser parser = JSON.createParser(json)) {
            boolean isObject = parser.nextToken() == JsonToken.START_OBJECT;
            while (isObject
                    && parser.nextToken() == JsonToken.FIELD_NAME
                    && parser.currentName().startsWith("/")) {
                String pointer = parser.currentName();
                parser.nextToken();
                int start = (int) parser.currentTokenLocation().getCharOffset();
                parser.skipChildren().finishToken();
                values.put(pointer, json.substring(start, (int)
                        parser.currentLocation().getCharOffset()));
            }
            if (parser.currentToken() == JsonToken.END_OBJECT && parser.nextToken() == null) {
                return values;
            }
        } catch (IOException notJson) {
            values.clear();
        }
        return new LinkedHashMap<>(Map.of("/" + RescuedColumn.NAME, quote(json)));
    }

    private static String quote(String text) {
        return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
    }
}
