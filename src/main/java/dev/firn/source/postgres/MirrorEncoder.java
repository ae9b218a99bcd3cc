package dev.firn.source.postgres;

import dev.firn.record.format.ChangeMode.Operation;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Encodes changes for a mirror. Cells are matched to columns by their places, which hold through renames and new columns.
 * Every other migration has the table copied again, so the changes from before it are never read.
 */
final class MirrorEncoder implements ChangeEncoder {
    private final TableLayout layout;
    private final List<MirrorState.EmptyPartition> emptyPartitions;
    private final String context;
    private final int[] keyCells;
    private final CopyLine line = new CopyLine();
    // The last relation that was found to fit the layout.
    private @Nullable Relation fitting;

    MirrorEncoder(TableLayout layout, List<MirrorState.EmptyPartition> emptyPartitions) {
        this.emptyPartitions = emptyPartitions;
        this.layout = layout;
        this.context = layout.context();
        this.keyCells = IntStream.range(0, layout.columns().size())
                .filter(cell -> layout.isKey(layout.columns().get(cell)))
                .toArray();
    }

    @Override
    public Optional<String> whyCopy(SentChange change) {
        if (change.kind() == SentChange.Kind.OVERSIZED) {
            return Optional.of("A change was too large for this heap");
        } else if (!fits(change.relation())) {
            return Optional.of("The table had other columns or another key for a while");
        } else if (change.partition() != 0
                && !isKept(change.partition(), change.at().lsn())) {
            return Optional.of("A partition had rows for a while, and was then emptied or taken out");
        } else if (keyCells.length == 0 && change.kind() != SentChange.Kind.INSERT) {
            return Optional.of("Rows were changed or removed, and the table has no key by which to find them");
        }
        return hasKey(change.former()) && hasKey(change.row())
                ? Optional.empty()
                : Optional.of("A change came without its row's key");
    }

    @Override
    public List<Line> encode(SentChange change) {
        return switch (change.kind()) {
            case INSERT -> List.of(lineOf(Operation.APPEND, change.row()));
            case DELETE -> List.of(lineOf(Operation.DELETE, change.former()));
            case UPDATE -> update(change.former(), change.row());
            case TRUNCATE -> {
                line.addNull();
                yield List.of(new Line(Operation.TRUNCATE, line.finish(), context));
            }
            case OVERSIZED -> throw new IllegalArgumentException("Cannot encode a change without its rows");
        };
    }

    private List<Line> update(SentRow former, SentRow row) {
        boolean isPartial = row.hasUnchanged();
        if (former.size() == 0 || Arrays.stream(keyCells).allMatch(cell -> former.isSame(cell, row))) {
            return List.of(lineOf(isPartial ? Operation.PATCH : Operation.UPSERT, row));
        }
        return List.of(lineOf(Operation.DELETE, former), lineOf(isPartial ? Operation.MOVE : Operation.APPEND, row));
    }

    private Line lineOf(Operation operation, SentRow row) {
        row.addTo(line);
        return new Line(operation, line.finish(), context);
    }

    /** The stream tells of no partition that is dropped, detached or truncated, so its rows would stay in the mirror. */
    private boolean isKept(long partition, long lsn) {
        return layout.files().containsKey(partition)
                && emptyPartitions.stream().noneMatch(empty -> empty.oid() == partition && lsn < empty.lsn());
    }

    private boolean hasKey(SentRow row) {
        for (int cell : keyCells) {
            if (row.size() > 0 && !row.hasValue(cell)) {
                return false;
            }
        }
        return true;
    }

    @SuppressWarnings("ReferenceEquality") // The stream keeps one object until it describes the table again.
    private boolean fits(Relation relation) {
        if (relation != fitting && isPrefixOfLayout(relation)) {
            fitting = relation;
        }
        return relation == fitting;
    }

    private boolean isPrefixOfLayout(Relation relation) {
        List<Relation.Field> fields = relation.fields();
        int[] identity = IntStream.range(0, fields.size())
                .filter(cell -> fields.get(cell).isIdentity())
                .toArray();
        // A partitioned table may name no identity, as those of its partitions count.
        return fields.size() <= layout.columns().size()
                && IntStream.range(0, fields.size())
                        .allMatch(cell -> fields.get(cell).typeOid()
                                == layout.columns().get(cell).typeOid())
                && (relation.hasFullIdentity() || identity.length == 0 || Arrays.equals(identity, keyCells));
    }
}
