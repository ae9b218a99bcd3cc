package dev.firn.source.postgres;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.StoredPositions;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/** How far one batch takes a table in PostgreSQL's log, within one {@linkplain MirrorState#generation generation}. */
record MirrorProgress(String generation, LogPosition from, LogPosition to) implements Progress {
    private static final SourceId SOURCE = new SourceId(PostgresRoute.SOURCE, "", "");

    /** The table's state during one attempt. It is null if the table has none that still counts. */
    private static final class Stored implements StoredPositions.Position {
        @Nullable
        MirrorState state;

        Stored(TableMetadata table) {
            this.state = MirrorState.of(table)
                    .filter(known -> !known.isRolledBack(table))
                    .orElse(null);
        }

        @Override
        public void stage(CommitAttempt attempt) {
            Objects.requireNonNull(state).stage(attempt);
        }
    }

    @Override
    @JsonIgnore
    public boolean isFromStart() {
        return false;
    }

    @Override
    public Optional<String> mismatch(StoredPositions positions) {
        MirrorState state = storedIn(positions).state;
        return state != null
                        && state.generation().equals(generation)
                        && state.position().equals(from)
                ? Optional.empty()
                : Optional.of("Cannot apply the changes from %s, as %s does not stand there"
                        .formatted(
                                LogPosition.text(from.lsn()),
                                positions.attempt().table().name()));
    }

    @Override
    public Optional<List<Progress>> forHolder(TableMetadata table) {
        return Optional.of(List.of(this));
    }

    @Override
    public void advance(StoredPositions positions) {
        Stored stored = storedIn(positions);
        stored.state = Objects.requireNonNull(stored.state).at(to);
        positions.moved(SOURCE, stored);
    }

    private static Stored storedIn(StoredPositions positions) {
        return positions.get(SOURCE, Stored.class, (table, source) -> new Stored(table));
    }
}
