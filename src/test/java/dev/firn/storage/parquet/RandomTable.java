package dev.firn.storage.parquet;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.testing.Batches;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;

/** A seeded schema of any Iceberg types, and rows for it whose columns differ in nulls, repeats and extremes. */
public final class RandomTable {
    static final List<Type> PRIMITIVES = Stream.of(
                    "boolean",
                    "int",
                    "long",
                    "float",
                    "double",
                    "date",
                    "time",
                    "timestamp",
                    "timestamptz",
                    "timestamp_ns",
                    "timestamptz_ns",
                    "string",
                    "uuid",
                    "fixed[3]",
                    "fixed[20]",
                    "binary",
                    "decimal(9,2)",
                    "decimal(18,0)",
                    "decimal(19,4)",
                    "decimal(38,10)")
            .<Type>map(Types::fromPrimitiveString)
            .toList();

    private static final double[] SPECIAL = {
        Double.NaN, 0.0, -0.0, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.MIN_VALUE, -Double.MAX_VALUE
    };
    private static final int[] CHARACTERS = {0, 'a', 'b', '/', 0x7F, 0xE9, 0xD7FF, 0xFFFF, 0x1F600, 0x10FFFF};
    private static final double[] NULL_SHARES = {0, 0, 0.01, 0.3, 0.97, 1};
    private static final int[] DISTINCT_VALUES = {1, 3, 40, 300, Integer.MAX_VALUE};

    private final Random random;
    private final Map<Integer, Habit> habits = new HashMap<>();
    private int lastId;

    private record Habit(double nullShare, int distinct, long salt) {}

    public RandomTable(long seed) {
        this.random = new Random(new SplittableRandom(seed).nextLong());
    }

    public Random random() {
        return random;
    }

    public Schema schema() {
        return new Schema(struct(0, 1 + random.nextInt(10)).fields());
    }

    public List<Record> rows(Schema schema, int count) {
        return Stream.generate(() -> (Record) value(schema.asStruct(), null))
                .limit(count)
                .toList();
    }

    Object primitive(Type type) {
        return primitive(type, new SplittableRandom(random.nextLong()));
    }

    /** The rows in batches of one row, a few, or hundreds. */
    List<ColumnBatch> batches(Schema schema, List<Record> rows) {
        List<ColumnBatch> batches = new ArrayList<>();
        int largest = List.of(1, 10, 2000).get(random.nextInt(3));
        int from = 0;
        while (from < rows.size()) {
            int to = Math.min(rows.size(), from + random.nextInt(largest + 1));
            batches.add(Batches.of(schema, rows.subList(from, to)));
            from = to;
        }
        return batches;
    }

    /** The value in a form whose {@code equals} compares content, which that of a byte array does not. */
    public static Object comparable(Object value) {
        if (value instanceof Record record) {
            return IntStream.range(0, record.size())
                    .mapToObj(i -> comparable(record.get(i)))
                    .toList();
        }
        if (value instanceof Collection<?> list) {
            return list.stream().map(RandomTable::comparable).toList();
        }
        if (value instanceof Map<?, ?> map) {
            return List.of(comparable(map.keySet()), comparable(map.values()));
        }
        return value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value;
    }

    private Types.StructType struct(int depth, int width) {
        List<Types.NestedField> fields = new ArrayList<>();
        for (int i = 0; i < width; i++) {
            int id = ++lastId;
            fields.add(
                    random.nextInt(4) == 0
                            ? Types.NestedField.required(id, "f" + id, type(depth))
                            : Types.NestedField.optional(id, "f" + id, type(depth)));
        }
        return Types.StructType.of(fields);
    }

    private Type type(int depth) {
        boolean optional = random.nextBoolean();
        return switch (depth > 3 ? -1 : random.nextInt(8)) {
            case 0 -> struct(depth + 1, 1 + random.nextInt(3));
            case 1 ->
                optional
                        ? Types.ListType.ofOptional(++lastId, type(depth + 1))
                        : Types.ListType.ofRequired(++lastId, type(depth + 1));
            case 2 ->
                optional
                        ? Types.MapType.ofOptional(++lastId, ++lastId, type(depth + 3), type(depth + 1))
                        : Types.MapType.ofRequired(++lastId, ++lastId, type(depth + 3), type(depth + 1));
            default -> PRIMITIVES.get(random.nextInt(PRIMITIVES.size()));
        };
    }

    private Object field(Types.NestedField field) {
        Habit habit = habits.computeIfAbsent(
                field.fieldId(),
                id -> new Habit(
                        NULL_SHARES[random.nextInt(NULL_SHARES.length)],
                        DISTINCT_VALUES[random.nextInt(DISTINCT_VALUES.length)],
                        random.nextLong()));
        return field.isOptional() && random.nextDouble() < habit.nullShare() ? null : value(field.type(), habit);
    }

    private Object value(Type type, Habit habit) {
        if (type.isPrimitiveType()) {
            return primitive(type, new SplittableRandom(habit.salt() + random.nextInt(habit.distinct())));
        }
        List<Types.NestedField> fields = type.asNestedType().fields();
        if (type.isStructType()) {
            return Batches.record(
                    type.asStructType(), fields.stream().map(this::field).toArray());
        }
        int length = random.nextInt(random.nextInt(100) == 0 ? 40 : 4);
        if (type.isListType()) {
            return Stream.generate(() -> field(fields.get(0))).limit(length).toList();
        }
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < length; i++) {
            map.put(field(fields.get(0)), field(fields.get(1)));
        }
        return map;
    }

    private static Object primitive(Type type, SplittableRandom source) {
        long number = source.nextLong() >> source.nextInt(Long.SIZE);
        double fraction = source.nextInt(30) == 0 ? SPECIAL[source.nextInt(SPECIAL.length)] : number / 7.0;
        return switch (type.typeId()) {
            case BOOLEAN -> source.nextBoolean();
            case INTEGER -> (int) number;
            case LONG -> number;
            case FLOAT -> (float) fraction;
            case DOUBLE -> fraction;
            case DATE -> LocalDate.ofEpochDay(number % 100_000);
            case TIME -> DateTimeUtil.timeFromMicros(source.nextLong(TimeUnit.DAYS.toMicros(1)));
            case TIMESTAMP ->
                ((Types.TimestampType) type).shouldAdjustToUTC()
                        ? DateTimeUtil.timestamptzFromMicros(number >> 10)
                        : DateTimeUtil.timestampFromMicros(number >> 10);
            case TIMESTAMP_NANO ->
                ((Types.TimestampNanoType) type).shouldAdjustToUTC()
                        ? DateTimeUtil.timestamptzFromNanos(number >> 1)
                        : DateTimeUtil.timestampFromNanos(number >> 1);
            case STRING -> text(source);
            case UUID -> new UUID(source.nextLong(), number);
            case FIXED -> bytes(source, ((Types.FixedType) type).length());
            case BINARY -> ByteBuffer.wrap(bytes(source, source.nextInt(24)));
            default -> decimal((Types.DecimalType) type, source);
        };
    }

    private static String text(SplittableRandom source) {
        StringBuilder text = new StringBuilder(source.nextInt(3) == 0 ? "https://example" : "");
        source.ints(source.nextInt(source.nextBoolean() ? 5 : 90), 0, CHARACTERS.length)
                .forEach(i -> text.appendCodePoint(CHARACTERS[i]));
        return text.toString();
    }

    private static byte[] bytes(SplittableRandom source, int length) {
        byte[] bytes = new byte[length];
        source.nextBytes(bytes);
        if (source.nextInt(4) == 0) {
            Arrays.fill(bytes, 0, source.nextInt(length + 1), (byte) -source.nextInt(2));
        }
        return bytes;
    }

    private static BigDecimal decimal(Types.DecimalType type, SplittableRandom source) {
        BigInteger limit = BigInteger.TEN.pow(1 + source.nextInt(type.precision()));
        return new BigDecimal(new BigInteger(bytes(source, 17)).remainder(limit), type.scale());
    }
}
