package dev.firn.ingest.journal;

import dev.firn.ingest.writer.PendingWrite;
import dev.firn.ingest.writer.WriterService;
import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTable;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.io.FileIO;
import org.springframework.boot.health.contributor.Status;

/** Stands in where there is no database for a journal. Every batch waits for its commit. */
public record NoJournal(WriterService writer) implements Journal {
    @Override
    public void submit(OpenTable table, PendingWrite write, Sender sender) {
        writer.submit(table, write);
    }

    @Override
    public boolean takesBatches(TableName table) {
        return false;
    }

    @Override
    public void flush(TableName table) {}

    @Override
    public void flushForRead(TableName table) {}

    @Override
    public void flushForChange(TableName table) {}

    @Override
    public Status status(TableName name, TableMetadata table) {
        return Status.EMPTY;
    }

    @Override
    public Optional<Status> statusForRead(TableName name, TableMetadata table) {
        return Optional.of(Status.EMPTY);
    }

    @Override
    public void discard(TableName table, String tableUuid) {}

    @Override
    public long discardAbandoned(String tableUuid) {
        throw new NoSuchTableException("Cannot discard records, as this Firn has no journal");
    }

    @Override
    public void scrub() {}

    @Override
    public void forEachStagedFile(FileIO io, Predicate<String> mayOpen, Consumer<String> action) {}
}
