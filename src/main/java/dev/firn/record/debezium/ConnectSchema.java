package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.debezium.ConnectType.Encoding;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.avro.JsonProperties;
import org.apache.avro.LogicalType;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.JsonUtil;
import org.jspecify.annotations.Nullable;

/** The types of a Connect record, from its JSON or Avro schema. Immutable once built. */
final class ConnectSchema {
    /** That of a record of which nothing is known. */
    static final ConnectSchema NONE = new ConnectSchema();

    private static final String PRECISION = "connect.decimal.precision";
    // Debezium adds this parameter to the columns that datatype.propagate.source.type names.
    private static final String SOURCE_TYPE = "__debezium.source.column.type";
    // Debezium reports the default of a PostgreSQL serial column as 0, although each row gets a number of its own.
    private static final Set<String> SERIALS = Set.of("SMALLSERIAL", "SERIAL", "BIGSERIAL");

    /** The column types of the schema's fields. {@link ConnectType.Field#writerType} is a place in this list. */
    final List<Type> writerTypes = new ArrayList<>();

    private ConnectType root = ConnectType.UNKNOWN;

    private ConnectSchema() {}

    /**
     * Reads a schema as Connect's JsonConverter writes it. A type that is not understood becomes
     * {@link ConnectType#UNKNOWN}, which leaves it to the values to decide the column's type.
     */
    static ConnectSchema ofJson(Tape json) {
        ConnectSchema schema = new ConnectSchema();
        schema.root = schema.json(json, 0);
        return schema;
    }

    /** Reads a writer schema that has already been found to be valid, bounded and not recursive. */
    static ConnectSchema ofAvro(String text) {
        ConnectSchema schema = new ConnectSchema();
        schema.root = schema.avro(new Schema.Parser(NameValidator.NO_VALIDATION)
                .setValidateDefaults(false)
                .parse(text));
        return schema;
    }

    ConnectType root() {
        return root;
    }

    private ConnectType json(Tape json, int schema) {
        String name = Tokens.text(json, Tokens.field(json, schema, "name"));
        if (ConnectType.unshaded(name).equals(ConnectType.DECIMAL)) {
            int parameters = Tokens.field(json, schema, "parameters");
            return decimal(
                    integer(json, Tokens.field(json, parameters, PRECISION)),
                    integer(json, Tokens.field(json, parameters, "scale")));
        }
        ConnectType logical = ConnectType.named(name);
        if (logical != null) {
            return logical;
        }
        return switch (Tokens.text(json, Tokens.field(json, schema, "type"))) {
            case "boolean" -> plain(Types.BooleanType.get());
            case "int8", "int16", "int32" -> plain(Types.IntegerType.get());
            case "int64" -> plain(Types.LongType.get());
            case "float" -> plain(Types.FloatType.get());
            case "double" -> plain(Types.DoubleType.get());
            case "string" -> plain(Types.StringType.get());
            case "bytes" -> plain(Types.BinaryType.get());
            case "array" -> ConnectType.array(json(json, Tokens.field(json, schema, "items")));
            case "map" -> ConnectType.map(json(json, Tokens.field(json, schema, "values")));
            case "struct" -> jsonStruct(json, Tokens.field(json, schema, "fields"));
            default -> ConnectType.UNKNOWN;
        };
    }

    private ConnectType jsonStruct(Tape json, int list) {
        List<ConnectType.Field> fields = new ArrayList<>();
        if (Tokens.is(json, list, TokenType.ARRAY)) {
            for (int field = list + 1; field < json.after(list); field = json.after(field)) {
                int optional = Tokens.field(json, field, "optional");
                fields.add(field(
                        Tokens.text(json, Tokens.field(json, field, "field")),
                        json(json, field),
                        Tokens.is(json, optional, TokenType.BOOLEAN) && json.number(optional) == 0,
                        jsonDefault(json, field)));
            }
        }
        return ConnectType.struct(fields);
    }

    private static @Nullable String jsonDefault(Tape json, int field) {
        int sourceType = Tokens.field(json, Tokens.field(json, field, "parameters"), SOURCE_TYPE);
        if (SERIALS.contains(Tokens.text(json, sourceType))) {
            return ConnectType.Field.UNKNOWN_DEFAULT;
        }
        int value = Tokens.field(json, field, "default");
        return value == Tokens.ABSENT || json.kind(value) == TokenType.NULL
                ? null
                : new String(json.toJson(value), UTF_8);
    }

    private static @Nullable Integer integer(Tape json, int token) {
        return integer(Tokens.is(json, token, TokenType.INTEGER) ? json.excerpt(token) : Tokens.text(json, token));
    }

    private static @Nullable Integer integer(@Nullable Object value) {
        String text = String.valueOf(value);
        return text.matches("-?[0-9]{1,9}") ? Integer.valueOf(text) : null;
    }

    private ConnectType avro(Schema schema) {
        String name = Objects.requireNonNullElse(schema.getProp("connect.name"), schema.getFullName());
        if ("decimal".equals(schema.getProp(LogicalType.LOGICAL_TYPE_PROP))
                || ConnectType.unshaded(name).equals(ConnectType.DECIMAL)) {
            return avroDecimal(schema);
        }
        ConnectType logical = ConnectType.named(name);
        if (logical != null) {
            return logical;
        }
        if (schema.getLogicalType() != null) {
            return ConnectType.UNKNOWN;
        }
        return switch (schema.getType()) {
            case BOOLEAN -> plain(Types.BooleanType.get());
            case INT -> plain(Types.IntegerType.get());
            case LONG -> plain(Types.LongType.get());
            case FLOAT -> plain(Types.FloatType.get());
            case DOUBLE -> plain(Types.DoubleType.get());
            case STRING, ENUM -> plain(Types.StringType.get());
            case BYTES, FIXED -> plain(Types.BinaryType.get());
            case ARRAY -> ConnectType.array(avro(schema.getElementType()));
            case MAP -> ConnectType.map(avro(schema.getValueType()));
            case RECORD ->
                ConnectType.struct(
                        schema.getFields().stream().map(this::avroField).toList());
            case UNION -> {
                List<Schema> branches = schema.getTypes().stream()
                        .filter(branch -> branch.getType() != Schema.Type.NULL)
                        .toList();
                yield branches.size() == 1 ? avro(branches.get(0)) : ConnectType.UNKNOWN;
            }
            case NULL -> ConnectType.UNKNOWN;
        };
    }

    /**
     * Reads a decimal's precision and scale from the schema's raw properties. Avro's parser does not recognise a
     * decimal whose scale is negative or above its precision, but Connect can send one.
     */
    private static ConnectType avroDecimal(Schema schema) {
        Map<?, ?> parameters = schema.getObjectProp("connect.parameters") instanceof Map<?, ?> given ? given : null;
        // Connect's parameters come first: a converter sets Avro's precision to 64 for a decimal that states none.
        return parameters == null
                ? decimal(
                        integer(schema.getObjectProp("precision")),
                        Objects.requireNonNullElse(integer(schema.getObjectProp("scale")), 0))
                : decimal(
                        integer(parameters.get(PRECISION)),
                        integer(
                                parameters.containsKey("scale")
                                        ? parameters.get("scale")
                                        : schema.getObjectProp("scale")));
    }

    /** The type of a decimal. Without a scale its bytes cannot be read as a number, so they are stored as binary. */
    private static ConnectType decimal(@Nullable Integer precision, @Nullable Integer scale) {
        if (scale == null) {
            return plain(Types.BinaryType.get());
        }
        return ConnectType.decimal(
                Encoding.DECIMAL, precision == null ? ConnectType.MAX_DIGITS + Math.min(scale, 0) : precision, scale);
    }

    private ConnectType.Field avroField(Schema.Field field) {
        return field(field.name(), avro(field.schema()), !field.schema().isNullable(), avroDefault(field));
    }

    /**
     * The field's default as JSON, or null if it has none. A union's default has the union's first type. The default of
     * a record, array or map has not been validated, so it is only reported as unknown.
     */
    private static @Nullable String avroDefault(Schema.Field field) {
        Schema schema = field.schema();
        Schema first = schema.isUnion() && !schema.getTypes().isEmpty()
                ? schema.getTypes().get(0)
                : schema;
        if (first.getObjectProp("connect.parameters") instanceof Map<?, ?> parameters
                && SERIALS.contains(String.valueOf(parameters.get(SOURCE_TYPE)))) {
            return ConnectType.Field.UNKNOWN_DEFAULT;
        }
        return switch (field.hasDefaultValue() ? first.getType() : Schema.Type.NULL) {
            case NULL, UNION -> null;
            case RECORD, ARRAY, MAP -> ConnectType.Field.UNKNOWN_DEFAULT;
            default -> {
                Object value = field.defaultVal();
                yield value == null || JsonProperties.NULL_VALUE.equals(value)
                        ? null
                        : JsonUtil.mapper().valueToTree(value).toString();
            }
        };
    }

    private ConnectType.Field field(String name, ConnectType type, boolean required, @Nullable String defaultValue) {
        if (type.column != null) {
            writerTypes.add(type.column);
        }
        return new ConnectType.Field(
                name.getBytes(UTF_8), type, type.column == null ? 0 : writerTypes.size(), required, defaultValue);
    }

    private static ConnectType plain(@Nullable Type column) {
        return ConnectType.scalar(Encoding.PLAIN, column);
    }
}
