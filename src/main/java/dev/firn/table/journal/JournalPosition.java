package dev.firn.table.journal;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.StoredPositions;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/**
 * Where a table stands in one journal. The table keeps it, and moves it in the swap that adds the entries' rows.
 *
 * <p>The highest id would not do as a position. Ids are drawn before their transactions end, so a lower one can appear later.
 *
 * @param round the table has all earlier rounds
 * @param entries how many entries of that round it has too, as a round that does not fit in memory is committed in parts
 * @param highestId the highest id of any entry that it has, which matters only after the database was restored
 */
public record JournalPosition(long round, int entries, long highestId) {
    private static final String KIND = "journal";

    public static JournalPosition of(TableMetadata table, String journalId) {
        return StateProperties.list(table, key(journalId), JournalPosition.class).stream()
                .findFirst()
                .orElse(new JournalPosition(0, 0, 0));
    }

    /** The index of the round's first entry that the table lacks. */
    public int nextIn(Round sealed) {
        if (round == sealed.number()) {
            return entries;
        }
        return round > sealed.number() ? sealed.ids().length : 0;
    }

    /** Whether the table has entries of a round that this row has not sealed. The row is then out of date, or restored. */
    public boolean isAheadOf(JournalTable row) {
        long lastBegun = entries > 0 ? round : round - 1;
        return lastBegun > (row.isSealed() ? row.round() : row.round() - 1);
    }

    /** The progress of a commit that takes the table from here to the round's entry with this index. */
    public Progress progressTo(Round sealed, int end, String journalId) {
        long highest = Math.max(highestId, sealed.ids()[end - 1]);
        JournalPosition to = end == sealed.ids().length
                ? new JournalPosition(sealed.number() + 1, 0, highest)
                : new JournalPosition(sealed.number(), end, highest);
        return new Move(new SourceId(KIND, journalId, "the journal"), this, to);
    }

    private static String key(String journalId) {
        return KIND + "." + journalId;
    }

    private record Move(SourceId journal, JournalPosition from, JournalPosition to) implements Progress {
        @Override
        public boolean isFromStart() {
            return false;
        }

        @Override
        public Optional<String> mismatch(StoredPositions positions) {
            return stored(positions).at.equals(from)
                    ? Optional.empty()
                    : Optional.of("Cannot commit these entries of the journal, as another replica was first");
        }

        @Override
        public void advance(StoredPositions positions) {
            Stored stored = stored(positions);
            stored.at = to;
            positions.moved(journal, stored);
        }

        private Stored stored(StoredPositions positions) {
            return positions.get(journal, Stored.class, Stored::new);
        }
    }

    private static final class Stored implements StoredPositions.Position {
        private final String journalId;
        private JournalPosition at;

        Stored(TableMetadata table, SourceId journal) {
            this.journalId = journal.id();
            this.at = of(table, journalId);
        }

        @Override
        public void stage(CommitAttempt attempt) {
            attempt.setState(key(journalId), List.of(at));
        }
    }
}
