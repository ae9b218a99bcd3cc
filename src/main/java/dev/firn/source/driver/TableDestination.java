package dev.firn.source.driver;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.Place;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Reservation;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Sends every batch to one table. */
public record TableDestination(IngestService ingest, TableName table) implements Destination {
    private record Placed(Place place, CompletableFuture<Outcome> outcome) implements Submission {
        @Override
        public boolean isPreparing() {
            return place.isPreparing();
        }
    }

    @Override
    public Submission submit(
            SourceBatch batch, Reservation memory, @Nullable Submission after, Set<TableName> storedIn) {
        Place place = ingest.takePlace(table, after == null ? null : ((Placed) after).place());
        return new Placed(place, place.submit(batch, memory));
    }

    @Override
    public void flush() {
        ingest.flush(table);
    }

    @Override
    public void recheck() {
        ingest.recheck(table);
    }

    @Override
    public CompletableFuture<Boolean> freeMemory() {
        return ingest.freeMemory(table);
    }

    @Override
    public boolean fansOut() {
        return false;
    }
}
