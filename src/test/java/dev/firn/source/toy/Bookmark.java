package dev.firn.source.toy;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.StoredPositions;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/** The last day of the diary that a table has. It is a position that is no offset, and is committed with the rows. */
final class Bookmark implements StoredPositions.Position {
    static final String NO_DAY = "";

    private static final SourceId DIARY = new SourceId("diary", "the-only-one", "diary");
    private static final String KEY = "diary.bookmark";

    /** A batch with the entries after one day, up to and including another. */
    record Move(String from, String to) implements Progress {
        @Override
        public boolean isFromStart() {
            return from.equals(NO_DAY);
        }

        @Override
        public Optional<String> mismatch(StoredPositions positions) {
            String day = in(positions).day;
            return day.equals(from)
                    ? Optional.empty()
                    : Optional.of("Cannot append the entries after '%s', as the table is at '%s'".formatted(from, day));
        }

        @Override
        public void advance(StoredPositions positions) {
            Bookmark bookmark = in(positions);
            bookmark.day = to;
            positions.moved(DIARY, bookmark);
        }
    }

    private String day;

    private Bookmark(String day) {
        this.day = day;
    }

    static String dayIn(TableMetadata table) {
        return StateProperties.list(table, KEY, String.class).stream()
                .findFirst()
                .orElse(NO_DAY);
    }

    @Override
    public void stage(CommitAttempt attempt) {
        attempt.setState(KEY, List.of(day));
    }

    private static Bookmark in(StoredPositions positions) {
        return positions.get(DIARY, Bookmark.class, (table, source) -> new Bookmark(dayIn(table)));
    }
}
