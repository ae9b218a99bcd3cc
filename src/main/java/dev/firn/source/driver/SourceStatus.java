package dev.firn.source.driver;

import dev.firn.ingest.batch.Outcome;
import dev.firn.model.table.TableName;

/** Where a {@link SourceDriver} reports how its source fares. Each report replaces the one before it. */
public interface SourceStatus {
    /** For a source that nobody watches, as its caller gets the failure. */
    SourceStatus UNWATCHED = new SourceStatus() {
        @Override
        public void running() {}

        @Override
        public void paused(String reason) {}

        @Override
        public void pausedWith(TableName table) {}

        @Override
        public void stopped(String reason) {}

        @Override
        public void failed(Outcome.Failure failure) {}
    };

    void running();

    /** The source is held up by something that usually passes. */
    void paused(String reason);

    /** The source is held up because an operator has paused this table. */
    void pausedWith(TableName table);

    /** The source is held up until an operator acts. */
    void stopped(String reason);

    /** The source is held up by this failure, and the driver tries again. */
    void failed(Outcome.Failure failure);
}
