package dev.firn.api.inspect;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.firn.ingest.journal.Journal;
import dev.firn.model.table.UpsertKey;
import dev.firn.table.conversion.FilledColumn;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.iceberg.NullOrder;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortDirection;
import org.apache.iceberg.SortField;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * A table as its metadata describes it. Columns, partitioning, sort order and key are spelt as a declaration takes them.
 *
 * @param historySince the earliest time that time travel reaches, or null if the table has no snapshot
 * @param journal null while the journal's database does not answer
 * @param holder the replica that commits the table's rounds, or null if none does now
 */
public record TableDescription(
        @JsonUnwrapped TableSummary summary,
        String location,
        int formatVersion,
        int snapshots,
        @Nullable Instant historySince,
        @Nullable Waiting journal,
        @Nullable String holder,
        List<Column> columns,
        List<String> partitionBy,
        List<String> sortBy,
        List<String> key,
        Map<String, String> properties,
        List<Position> positions,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Conversion conversion) {
    private static final Pattern PLAIN_NAME = Pattern.compile("\\w+");

    /** The records that are acknowledged and not committed yet, and when the oldest of them was acknowledged. */
    public record Waiting(long records, @Nullable Instant oldest) {}

    /** A top-level column. */
    public record Column(
            String name,
            String type,
            boolean required,
            @Nullable String doc) {}

    /** How far one partition of a source has been read: {@code offset} is the next to read. */
    public record Position(String source, String topic, int partition, long offset, boolean rolledBack) {}

    /**
     * A conversion that is under way. Until it is done, the columns keep their present types.
     *
     * @param columns with the types that they will get
     * @param remainingBytes the size of the files that were left to rewrite after its last step
     */
    public record Conversion(List<Column> columns, long remainingBytes) {}

    public static TableDescription of(TableSummary summary, TableMetadata metadata, Optional<Journal.Status> journal) {
        Schema schema = metadata.schema();
        return new TableDescription(
                summary,
                metadata.location(),
                metadata.formatVersion(),
                metadata.snapshots().size(),
                metadata.snapshotLog().stream()
                        .findFirst()
                        .map(entry -> Instant.ofEpochMilli(entry.timestampMillis()))
                        .orElse(null),
                journal.map(status -> new Waiting(status.records(), status.oldest()))
                        .orElse(null),
                journal.map(Journal.Status::holder).orElse(null),
                schema.columns().stream()
                        .map(field -> new Column(field.name(), spell(field.type()), field.isRequired(), field.doc()))
                        .toList(),
                metadata.spec().fields().stream()
                        .filter(field -> !field.transform().isVoid())
                        .map(field -> spell(field.transform(), schema.findColumnName(field.sourceId())))
                        .toList(),
                metadata.sortOrder().fields().stream()
                        .map(field -> spell(field, schema))
                        .toList(),
                UpsertKey.isUpsertMode(metadata.properties())
                        ? schema.identifierFieldIds().stream()
                                .sorted()
                                .map(schema::findColumnName)
                                .toList()
                        : List.of(),
                PropertyRedactor.of(metadata.properties()),
                positionsOf(metadata),
                PendingConversion.of(metadata)
                        .map(conversion -> describe(conversion, schema))
                        .orElse(null));
    }

    private static Conversion describe(PendingConversion conversion, Schema schema) {
        List<Column> columns = new ArrayList<>();
        new TreeMap<>(conversion.newFields(schema))
                .forEach((id, next) -> columns.add(new Column(
                        schema.findColumnName(id),
                        spell(next.type()),
                        schema.findField(id).isRequired(),
                        schema.findField(id).doc())));
        conversion.filledColumns(schema).stream()
                .map(FilledColumn::newField)
                .forEach(field -> columns.add(new Column(field.name(), spell(field.type()), false, null)));
        return new Conversion(columns, conversion.progress().remainingBytes());
    }

    static List<Position> positionsOf(TableMetadata metadata) {
        return SourceOffsets.all(metadata).stream()
                .filter(at -> !at.source().kind().equals(SourceId.REPLAY))
                .map(at -> new Position(
                        at.source().kind(), at.source().name(), at.partition(), at.offset(), at.rolledBack()))
                .toList();
    }

    private static String spell(Type type) {
        return switch (type.typeId()) {
            case STRUCT ->
                type.asStructType().fields().stream()
                        .map(TableDescription::spell)
                        .collect(Collectors.joining(", ", "struct<", ">"));
            case LIST -> "list<%s>".formatted(typeOf(type.asListType().fields().get(0)));
            case MAP ->
                "map<%s, %s>"
                        .formatted(
                                spell(type.asMapType().keyType()),
                                typeOf(type.asMapType().fields().get(1)));
            default -> type.toString();
        };
    }

    private static String spell(NestedField field) {
        String quote = field.name().contains("`") ? "\"" : "`";
        return (PLAIN_NAME.matcher(field.name()).matches() ? field.name() : quote + field.name() + quote) + ": "
                + typeOf(field);
    }

    private static String typeOf(NestedField field) {
        return spell(field.type()) + (field.isRequired() ? " not null" : "");
    }

    private static String spell(SortField field, Schema schema) {
        boolean descending = field.direction() == SortDirection.DESC;
        boolean nullsLast = field.nullOrder() == NullOrder.NULLS_LAST;
        return spell(field.transform(), schema.findColumnName(field.sourceId()))
                + (descending ? " desc" : "")
                + (nullsLast == descending ? "" : nullsLast ? " nulls last" : " nulls first");
    }

    private static String spell(Transform<?, ?> transform, String column) {
        if (transform.isIdentity()) {
            return column;
        }
        // Iceberg writes a transform's argument as in bucket[16].
        String[] nameAndArgument = transform.toString().split("[\\[\\]]", -1);
        return nameAndArgument[0] + "(" + (nameAndArgument.length > 1 ? nameAndArgument[1] + ", " : "") + column + ")";
    }
}
