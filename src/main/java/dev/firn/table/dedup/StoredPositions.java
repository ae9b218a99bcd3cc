package dev.firn.table.dedup;

import dev.firn.table.commit.CommitAttempt;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiFunction;
import org.apache.iceberg.TableMetadata;

/** Where a table stands in each of its sources during one commit attempt, with the batches that it has accepted so far. */
public final class StoredPositions {
    /** A table's position in one source, which batches change in memory. */
    public interface Position {
        /** Makes the position, as it is now, part of the attempt's swap. */
        void stage(CommitAttempt attempt);
    }

    private final CommitAttempt attempt;
    private final Map<SourceId, Position> read = new HashMap<>();
    private final Map<SourceId, Position> moved = new LinkedHashMap<>();

    StoredPositions(CommitAttempt attempt) {
        this.attempt = attempt;
    }

    public CommitAttempt attempt() {
        return attempt;
    }

    /** The position in a source. {@code reader} takes it from the table's metadata, once for each attempt. */
    public <P extends Position> P get(SourceId source, Class<P> kind, BiFunction<TableMetadata, SourceId, P> reader) {
        return kind.cast(read.computeIfAbsent(source, unread -> reader.apply(attempt.base(), source)));
    }

    /** Says that a batch has changed this position, which is then committed. */
    public void moved(SourceId source, Position position) {
        moved.put(source, position);
    }

    void stage() {
        moved.values().forEach(position -> position.stage(attempt));
    }
}
