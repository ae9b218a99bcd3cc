package dev.firn.source.postgres;

import dev.firn.ingest.batch.Origin;
import dev.firn.ingest.batch.SourceBatch;

/** Changes or copied rows of the source table with this name. A change has its commit's position as its offset. */
record PostgresOrigin(String table, boolean isCopy) implements Origin {
    @Override
    public String type() {
        return PostgresRoute.SOURCE;
    }

    @Override
    public String describe(SourceBatch batch, int message, int record) {
        return "%s, %s %s"
                .formatted(
                        sender(),
                        isCopy ? "copied at" : "committed at",
                        LogPosition.text(batch.messages().offset(message)));
    }

    @Override
    public boolean feedsMirror() {
        return true;
    }

    @Override
    public String sender() {
        return "postgres table " + table;
    }
}
