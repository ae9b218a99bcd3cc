package dev.firn.runtime.memory;

/**
 * Every share of memory that Firn sets, so that they can be compared and added up. Each is a ceiling, and none is set aside:
 * the shares of the heap add up to more than all of it, because no load reaches all of them at once.
 */
public final class MemoryPlan {
    private MemoryPlan() {}

    /** A share of the JVM's largest heap. */
    public enum OfHeap {
        /** The {@link MemoryBudget}, unless {@code firn.limits.buffer} sets its size. */
        BUDGET(2, 5),
        /** Tomcat's buffers for requests that wait. Further requests are charged to the budget. */
        WAITING_REQUESTS(1, 4),
        /** Tomcat's open connections. */
        CONNECTIONS(3, 20),
        /** The bodies of webhooks whose signatures are not verified yet. */
        UNVERIFIED_BODIES(1, 8),

        /** The schemas of the tables that are loaded. */
        LOADED_SCHEMAS(1, 8),
        /** The cache of receipt files. */
        RECEIPT_CACHE(1, 8),
        /** The cache of the side files that record which files are loaded. */
        LOADED_FILES_CACHE(1, 8),
        /** The small manifests that were lately written to an object store or read from it. */
        MANIFEST_CACHE(1, 32),
        /** An entry for each live file of the upsert tables that have a key index. */
        UPSERT_FILES(1, 3),
        /** The part of {@link #UPSERT_FILES} for tables that are not committing. */
        IDLE_UPSERT_FILES(1, 8),

        /** All receipts of one table, which a commit with an idempotency key has in memory. */
        RECEIPTS_OF_TABLE(1, 3),
        /** One table's record of loaded files, which a listing and a commit have in memory. */
        LOADED_FILES_OF_TABLE(1, 4),
        /** The text of one table's schemas. A commit holds several parsed copies, each a few times that size. */
        SCHEMAS_OF_TABLE(1, 24),
        /** The long partition values of one table. */
        PARTITION_VALUES_OF_TABLE(1, 8),
        /** The entries of the files that one truncate removes. */
        TRUNCATE(1, 16),
        /** The footer or block that a verification reads. One runs at a time. */
        VERIFICATION(1, 5),

        /** Idle arrays for whole request bodies. The garbage collector may drop the buffers of each {@link Pool}. */
        IDLE_BODIES(1, 8),
        /** Idle chunks for bodies that arrive in parts. */
        IDLE_BODY_CHUNKS(1, 32),
        /** Idle arrays for the vectors of batches. */
        IDLE_VECTORS(1, 4),
        /** Idle buffers for Parquet pages. */
        IDLE_PAGES(1, 16);

        private final int parts;
        private final int whole;

        OfHeap(int parts, int whole) {
            this.parts = parts;
            this.whole = whole;
        }

        public long bytes() {
            return of(heapBytes());
        }

        public long of(long heapBytes) {
            return heapBytes * parts / whole;
        }
    }

    /** A share of the {@link MemoryBudget}. */
    public enum OfBudget {
        /** Tomcat's buffers for bodies that are still arriving, beyond {@link OfHeap#WAITING_REQUESTS}. */
        UPLOADS(1, 4),
        /** The size to which a source gathers messages into a batch. */
        SOURCE_BATCH(1, 32),
        /** The messages that one source may have uncommitted. Decoded, they take about twice as much. */
        SOURCE_WINDOW(1, 4),
        /** The batches of one source, with their rows. */
        SOURCE_BATCHES(1, 2),
        /** The size from which a source takes a message alone. The client's array, a copy and the next are held together. */
        LARGE_MESSAGE(1, 3),
        /** The largest message that a source copies out of its client. The budget holds it once more as a row. */
        LARGEST_MESSAGE(1, 2),
        /** The changes that the PostgreSQL routes hold until their transactions end, and so also the largest row. */
        TRANSACTIONS(1, 8),
        /** The rows that the threads of one PostgreSQL route's copies have read. Decoded, they take about twice as much. */
        COPIED_ROWS(1, 8),
        /** What a copy keeps until its commit: an entry for each file, and its dead letters. */
        REPLACEMENT(1, 4),
        /** The longest record of a file. A route holds it outside the budget while it looks for the record's end. */
        FILE_RECORD(1, 8),
        /** The list of the places at which one file is cut, which is outside the budget too. */
        FILE_PIECES(1, 8),
        /** The schema that one table's batches are decoded with. Even the widest table must leave room for its rows. */
        DECODING_SCHEMA(1, 8),
        /** The rows that are read from a Parquet body at a time. */
        PARQUET_BODY_STEP(1, 16),

        /** A table's lingering batches are staged or committed once they hold this much. */
        LINGERING_IN_TABLE(1, 4),
        /** All lingering batches are staged or committed once this much of the budget is in use. */
        LINGERING(1, 2),
        /** What stays of one table's staged batches: offsets, keys, dead letters and file entries. Past it, it commits. */
        STAGED_IN_TABLE(1, 8),
        /** The same for all tables together. */
        STAGED(1, 4),
        /** The staged changes that a commit reads back at a time. */
        STAGED_CHANGES_STEP(1, 12),
        /** A table whose commit hangs takes no more batches once it holds this much. */
        HANGING_TABLE(1, 2),
        /** How far a commit may overdraw the budget. It frees the batches that fill the budget, so it cannot wait for them. */
        OVERDRAFT(1, 8),

        /** The journal's entries that one commit takes. A larger round is committed in parts. */
        JOURNAL_COMMIT(1, 8),
        /** The largest batch that waits outside memory and may have to be read back, several times over if its table changes. */
        JOURNALED_BATCH(1, 4),

        /** The rows that an upsert table reads at a time, to index their keys or to patch them. */
        UPSERT_STEP(1, 64),
        /** One row while patches are merged into it. */
        PATCHED_ROW(1, 4),
        /** The deletes that are read from a file at a time. */
        DELETES_STEP(1, 16),
        /** The deleted positions that a rewrite of delete files gathers before it writes them. */
        GATHERED_DELETES(1, 32),
        /** The largest page that is read from a Parquet file. */
        PARQUET_PAGE(3, 5),
        /** Each of the buffers that a rewrite holds. */
        REWRITE_BUFFER(1, 5),

        /** The largest payload that a dead letter holds itself. A larger one gets a file of its own. */
        DEAD_LETTER_PAYLOAD(1, 5),
        /** The dead letters that are read or rewritten at a time. */
        DEAD_LETTER_PAGE(1, 8),
        /** While others use no more than this, work that finds the budget full has filled it by itself. */
        UNCROWDED(1, 2),
        /** The rows that one reply shows. */
        SHOWN_ROWS(1, 8),
        /** The most that a list of the catalog's tables is charged. */
        TABLE_LISTING(1, 2);

        private final int parts;
        private final int whole;

        OfBudget(int parts, int whole) {
            this.parts = parts;
            this.whole = whole;
        }

        public long of(MemoryBudget budget) {
            return of(budget.capacityBytes());
        }

        public long of(long budgetBytes) {
            // Dividing first, as a budget that only counts has the largest size there is.
            return budgetBytes / whole * parts;
        }

        /** For what depends on the heap: a budget that is set smaller than its default does not lower this share. */
        public long ofAtLeastDefault(MemoryBudget budget) {
            return of(Math.max(budget.capacityBytes(), OfHeap.BUDGET.bytes()));
        }
    }

    public static long heapBytes() {
        return Runtime.getRuntime().maxMemory();
    }
}
