package dev.firn.maintenance;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.journal.JournaledRecords;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.upsert.UpsertService;

/** What the tasks of one replica share. */
public record TaskServices(
        OpenTables tables,
        TableLocationIndex locationIndex,
        ReceiptStore receipts,
        DeadLetterQueue deadLetterQueue,
        UpsertService upserts,
        JournaledRecords journal,
        ManifestSettings manifestSettings,
        MaintenanceSettings settings,
        MemoryBudget budget,
        TableHolders holders,
        FileFindings findings,
        TableMeters meters,
        Ticker ticker) {}
