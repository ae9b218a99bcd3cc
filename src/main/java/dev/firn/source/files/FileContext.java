package dev.firn.source.files;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.record.format.piece.PieceSizes;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.source.driver.SourceLimits;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.catalog.CatalogSettings;
import dev.firn.table.commit.OpenTables;
import java.nio.file.Path;

/** What all loads of files in one process share. */
record FileContext(
        OpenTables tables,
        TableDdl ddl,
        IngestService ingest,
        SourceLimits sourceLimits,
        Limits limits,
        PieceSizes sizes,
        CatalogSettings catalog) {
    private static final int MAX_PIECE_BYTES = 1 << 20;
    // The first window holds all that the search for a CSV header looks at.
    private static final int WINDOW_BYTES = 2 << 20;

    /** A batch has several pieces, so that it can be halved. */
    static PieceSizes sizesFor(SourceLimits sourceLimits, Limits limits) {
        MemoryBudget budget = sourceLimits.budget();
        return new PieceSizes(
                (int) Math.max(1, Math.min(MAX_PIECE_BYTES, sourceLimits.batchBytes() / 4)),
                WINDOW_BYTES,
                (int) Math.max(WINDOW_BYTES, Math.min(limits.decodedSize().toBytes(), OfBudget.FILE_RECORD.of(budget))),
                OfBudget.FILE_PIECES.of(budget));
    }

    Ticker ticker() {
        return sourceLimits.ticker();
    }

    FileStore storeOf(FileRoute route) {
        if (LocalFileIO.isLocal(route.location())) {
            return new LocalFolder(LocalFileIO.path(route.location()), Path.of(catalog.dataDir()));
        }
        return new S3Prefix(
                route.location(),
                route.properties().isEmpty()
                        ? catalog.storeProperties()
                        : CatalogSettings.storeProperties(route.properties()));
    }
}
