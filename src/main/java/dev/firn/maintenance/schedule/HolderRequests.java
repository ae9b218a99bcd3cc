package dev.firn.maintenance.schedule;

import dev.firn.maintenance.Report;
import dev.firn.maintenance.Throttle;
import dev.firn.model.table.TableName;
import dev.firn.storage.io.Failures;
import dev.firn.table.journal.JobBatch;
import dev.firn.table.journal.JobStore;
import dev.firn.table.journal.TableHolders;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/**
 * Passes maintenance that somebody waits for to the table's holder. Here its commits would race the holder's, and one that takes
 * long to stage would lose every time.
 */
final class HolderRequests {
    private static final int VERSION = 1;
    private static final Duration PAUSE = Duration.ofMillis(100);
    private static final Duration PAUSE_WHEN_LONG = Duration.ofMillis(500);
    private static final int PAUSES_OF_PATIENCE = 30;

    /** What can be asked for. */
    enum Kind {
        RUN_ALL,
        ERASE,
        CONVERT,
        REWRITE_OUTDATED
    }

    /** The stored work. */
    record Request(int version, Kind kind) {}

    /** The stored result: a report, or why the table does not allow the work. */
    record Reply(@Nullable Report report, @Nullable String refusal) {}

    private final TableHolders holders;
    private final Optional<JobStore> jobs;
    private final TaskRunner runner;
    private final BiFunction<TableName, Kind, Report> runHere;

    HolderRequests(
            TableHolders holders,
            Optional<JobStore> jobs,
            TaskRunner runner,
            BiFunction<TableName, Kind, Report> runHere) {
        this.holders = holders;
        this.jobs = jobs;
        this.runner = runner;
        this.runHere = runHere;
    }

    /** Has the holder do the work. If that is this replica, does not answer, dies or fails, the work runs here. */
    Report run(TableName table, Kind kind) {
        return holders.holderOf(table)
                .filter(holder -> !holder.equals(holders.replica()))
                .flatMap(holder -> jobs.flatMap(store -> ask(store, holder, table, kind)))
                .orElseGet(() -> runHere.apply(table, kind));
    }

    /** Does the work that another replica has asked for, and returns the result to store. */
    byte[] serve(JobStore.Claim claim) {
        Request request = JsonMapper.shared().readValue(claim.work(), Request.class);
        if (request.version() != VERSION) {
            throw new IllegalStateException(
                    "Cannot serve a request of version %d: upgrade this Firn".formatted(request.version()));
        }
        try {
            return JsonMapper.shared()
                    .writeValueAsBytes(new Reply(runHere.apply(claim.job().table(), request.kind()), null));
        } catch (ValidationException e) {
            // A second run might not meet this failure, as when the first has given a conversion up.
            if (!Failures.publicMessage(e).equals(e.getMessage())) {
                throw e;
            }
            return JsonMapper.shared().writeValueAsBytes(new Reply(null, e.getMessage()));
        }
    }

    private Optional<Report> ask(JobStore store, String holder, TableName table, Kind kind) {
        Throttle throttle = runner.throttle(false, () -> false, () -> false);
        byte[] work = JsonMapper.shared().writeValueAsBytes(new Request(VERSION, kind));
        try (JobBatch batch = store.offerTo(holder, table, work)) {
            for (int pauses = 0; ; pauses++) {
                throttle.await(pauses < PAUSES_OF_PATIENCE ? PAUSE : PAUSE_WHEN_LONG);
                JobBatch.State state = batch.states().get(0);
                if (state == JobBatch.State.ENDED) {
                    return batch.result(0).map(HolderRequests::report);
                }
                if (state == JobBatch.State.WAITING && pauses >= PAUSES_OF_PATIENCE && batch.takeBack(0)) {
                    return Optional.empty();
                }
            }
        }
    }

    private static Report report(byte[] result) {
        Reply reply = JsonMapper.shared().readValue(result, Reply.class);
        if (reply.report() == null) {
            throw new ValidationException("%s", reply.refusal());
        }
        return reply.report();
    }
}
