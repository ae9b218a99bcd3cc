package dev.firn.source.postgres;

import dev.firn.record.format.postgres.PostgresType;
import dev.firn.record.format.postgres.PostgresType.Kind;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Says how values of PostgreSQL's types are read. A type that Iceberg lacks is text. */
final class TypeCatalog {
    private static final long NUMERIC = 1700;
    private static final long MONEY = 790;
    private static final int MONEY_DIGITS = 19;

    // The oids of built-in types never change.
    private static final Map<Long, Kind> BUILT_IN = Map.ofEntries(
            Map.entry(16L, Kind.BOOLEAN),
            Map.entry(17L, Kind.BYTES),
            Map.entry(20L, Kind.LONG),
            Map.entry(21L, Kind.INT),
            Map.entry(23L, Kind.INT),
            Map.entry(26L, Kind.LONG),
            Map.entry(700L, Kind.FLOAT),
            Map.entry(701L, Kind.DOUBLE),
            Map.entry(1082L, Kind.DATE),
            Map.entry(1083L, Kind.TIME),
            Map.entry(1114L, Kind.TIMESTAMP),
            Map.entry(1184L, Kind.TIMESTAMPTZ),
            Map.entry(2950L, Kind.UUID));

    // These types, and those that they are made of.
    private static final String TYPES = """
            WITH RECURSIVE used (oid) AS (
              SELECT unnest(?::oid[])
              UNION SELECT unnest(ARRAY[typbasetype, typelem] || %1$s) FROM pg_type t JOIN used USING (oid))
            SELECT t.oid, typbasetype, typtypmod, CASE WHEN typoutput = 'array_out'::regproc THEN typelem ELSE 0 END,
              typdelim, scale(0::money::numeric), CASE typtype
                WHEN 'e' THEN ARRAY(SELECT enumlabel::text FROM pg_enum e WHERE enumtypid = t.oid ORDER BY e.oid)
                WHEN 'c' THEN ARRAY(SELECT string_agg(attnum::text, ',' ORDER BY attnum) FROM pg_attribute
                  WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped HAVING count(*) > 0)
                ELSE '{}' END, %1$s::bigint[]
            FROM pg_type t JOIN used USING (oid)""".formatted("""
            ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped
              UNION SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid) ORDER BY 1)""");

    /** {@code base} is 0 unless it is a domain, and {@code element} unless it is an array. A composite or a range has {@code parts}. */
    private record Row(
            long oid,
            long base,
            int baseModifier,
            long element,
            String delimiter,
            int moneyScale,
            List<String> labels,
            List<Long> parts) {}

    private final Map<Long, Row> types;

    /** Reads these types from the source. */
    TypeCatalog(SourceConnection source, LongStream oids) throws SQLException {
        this.types = source
                .query(
                        TYPES,
                        row -> new Row(
                                row.getLong(1),
                                row.getLong(2),
                                row.getInt(3),
                                row.getLong(4),
                                row.getString(5),
                                row.getInt(6),
                                List.of((String[]) row.getArray(7).getArray()),
                                List.of((Long[]) row.getArray(8).getArray())),
                        (Object) oids.distinct().toArray())
                .stream()
                .collect(Collectors.toMap(Row::oid, row -> row));
    }

    /** A type that has been dropped is text. */
    PostgresType typeOf(long oid, int modifier) {
        Row type = types.get(oid);
        if (type == null) {
            return PostgresType.TEXT;
        } else if (type.base() != 0) {
            return typeOf(type.base(), type.baseModifier());
        } else if (type.element() != 0) {
            PostgresType element = typeOf(type.element(), modifier);
            return (element.delimiter() == null ? element : PostgresType.TEXT).asArray(type.delimiter());
        } else if (oid == NUMERIC) {
            return numeric(modifier);
        } else if (oid == MONEY) {
            return new PostgresType(Kind.MONEY, MONEY_DIGITS, type.moneyScale(), null);
        }
        return PostgresType.of(BUILT_IN.getOrDefault(oid, Kind.TEXT));
    }

    /** As {@link TableLayout.Column#labels}. */
    List<String> labelsOf(long oid) {
        Row type = types.get(oid);
        if (type == null) {
            return List.of();
        }
        long inner = Math.max(type.base(), type.element());
        if (inner != 0) {
            return labelsOf(inner);
        }
        return Stream.concat(
                        type.labels().stream(),
                        type.parts().stream()
                                .map(this::labelsOf)
                                .filter(labels -> !labels.isEmpty())
                                .map(labels -> PostgresRoute.digest(labels.toString())))
                .toList();
    }

    /** Less 4, the modifier has the precision in its high half, and a signed scale in its lowest 11 bits. */
    private static PostgresType numeric(int modifier) {
        int packed = modifier - 4;
        return packed < 0 ? PostgresType.TEXT : PostgresType.numeric(packed >> 16, (packed << 21) >> 21);
    }
}
