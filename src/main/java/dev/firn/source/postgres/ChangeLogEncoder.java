package dev.firn.source.postgres;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.postgres.CopyColumns;
import dev.firn.record.format.postgres.CopyColumns.Cell;
import dev.firn.record.format.postgres.PostgresType;
import dev.firn.record.format.postgres.PostgresType.Kind;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Encodes each change as a row of a table of changes, with the columns that its source table had at the time. */
final class ChangeLogEncoder implements ChangeEncoder {
    /** They come before the source's own. */
    static final List<Cell> OWN_CELLS = List.of(
            new Cell("_op", PostgresType.TEXT),
            new Cell("_lsn", PostgresType.of(Kind.LONG)),
            new Cell("_ordinal", PostgresType.of(Kind.LONG)),
            new Cell("_committed_at", PostgresType.of(Kind.TIMESTAMPTZ)),
            new Cell("_unchanged", PostgresType.TEXT.asArray(",")));

    private static final String OWN_CONTEXT = CopyColumns.context(OWN_CELLS);
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd HH:mm:ss.SSSSSS'+00'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private final SourceConnection source;
    private final MirrorState start;
    private final TableLayout layout;
    private final CopyLine line = new CopyLine();
    private @Nullable Relation relation;
    private List<Cell> cells = OWN_CELLS;
    private String context = OWN_CONTEXT;
    private int[] keyCells = {};

    /** The connection is used only while changes are encoded. */
    ChangeLogEncoder(SourceConnection source, MirrorState start, TableLayout layout) {
        this.source = source;
        this.start = start;
        this.layout = layout;
    }

    /** The table's cells for a source table with these. */
    static List<Cell> cellsFor(List<String> names, List<PostgresType> types) {
        List<String> usable = MirrorSchema.usableNames(
                names, OWN_CELLS.stream().map(Cell::name).toList());
        List<Cell> all = new ArrayList<>(OWN_CELLS);
        IntStream.range(0, names.size()).forEach(cell -> all.add(new Cell(usable.get(cell), types.get(cell))));
        return all;
    }

    @Override
    public Optional<String> whyCopy(SentChange change) {
        return Optional.empty();
    }

    @Override
    public List<Line> opening() {
        if (!start.hasGap()) {
            return List.of();
        }
        line.add("gap");
        line.add(Long.toString(start.lsn()));
        return List.of(new Line(ChangeMode.Operation.APPEND, line.finish(), OWN_CONTEXT));
    }

    @Override
    public List<Line> encode(SentChange change) throws SQLException {
        describe(change.relation());
        SentRow former = change.former();
        SentRow row = change.row();
        return switch (change.kind()) {
            case INSERT -> List.of(lineOf("insert", change, row));
            case DELETE -> List.of(lineOf("delete", change, former));
            case TRUNCATE -> List.of(lineOf("truncate", change, row));
            case OVERSIZED -> List.of(lineOf("gap", change, row));
            case UPDATE ->
                former.size() == 0 || Arrays.stream(keyCells).allMatch(cell -> former.isSame(cell, row))
                        ? List.of(lineOf("update", change, row))
                        : List.of(lineOf("delete", change, former), lineOf("insert", change, row));
        };
    }

    private Line lineOf(String op, SentChange change, SentRow row) {
        line.add(op);
        line.add(Long.toString(change.at().lsn()));
        // A change of key is a delete and an insert, so each change has room for two.
        line.add(Long.toString(2 * change.at().change() + (op.equals("insert") ? 1 : 0)));
        line.add(TIME.format(Instant.EPOCH.plus(change.committedMicros(), ChronoUnit.MICROS)));
        if (row.hasUnchanged()) {
            line.add(IntStream.range(0, row.size())
                    .filter(row::isUnchanged)
                    .mapToObj(cell -> cells.get(OWN_CELLS.size() + cell).name().replaceAll("[\"\\\\]", "\\\\$0"))
                    .collect(Collectors.joining("\",\"", "{\"", "\"}")));
        } else {
            line.addNull();
        }
        row.addTo(line);
        return new Line(ChangeMode.Operation.APPEND, line.finish(), context);
    }

    @SuppressWarnings("ReferenceEquality") // The stream keeps one object until it describes the table again.
    private void describe(Relation now) throws SQLException {
        if (now == relation) {
            return;
        }
        List<Relation.Field> fields = now.fields();
        TypeCatalog types = new TypeCatalog(source, fields.stream().mapToLong(Relation.Field::typeOid));
        Set<String> key = layout.columns().stream()
                .filter(layout::isKey)
                .map(TableLayout.Column::name)
                .collect(Collectors.toSet());
        cells = cellsFor(
                fields.stream().map(Relation.Field::name).toList(),
                fields.stream()
                        .map(field -> types.typeOf(field.typeOid(), field.modifier()))
                        .toList());
        context = CopyColumns.context(cells);
        // Without a key, only the whole former row says which one an update has replaced.
        keyCells = IntStream.range(0, fields.size())
                .filter(cell -> (now.hasFullIdentity() && !key.isEmpty())
                        ? key.contains(fields.get(cell).name())
                        : fields.get(cell).isIdentity())
                .toArray();
        relation = now;
    }
}
