package dev.firn.maintenance;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.journal.JobStore;
import dev.firn.table.journal.JournaledRecords;
import dev.firn.table.upsert.UpsertService;
import java.util.Optional;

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
        Optional<JobStore> jobs,
        FileFindings findings,
        TableMeters meters,
        Ticker ticker) {}
