package dev.firn.api.http;

import dev.firn.api.inspect.FirstRows;
import dev.firn.ingest.DryRuns;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.routing.RoutingRule;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;
import tools.jackson.databind.util.RawValue;

/** Answers a request with {@code dry-run=true} as its tables would, and adds the first rows. */
@Component
final class DryRunTarget {
    private final DryRuns dryRuns;
    private final BatchDecoder decoder;

    DryRunTarget(DryRuns dryRuns, BatchDecoder decoder) {
        this.dryRuns = dryRuns;
        this.decoder = decoder;
    }

    /** The rule is null unless the request is routed. */
    AppendTarget.Append of(@Nullable RoutingRule rule) {
        return (batch, memory) -> {
            try {
                return CompletableFuture.supplyAsync(
                        () -> {
                            try (memory) {
                                return rule == null ? run(batch, memory) : run(batch, rule, memory);
                            }
                        },
                        dryRuns.executor());
            } catch (RejectedExecutionException stopping) {
                memory.close();
                return CompletableFuture.failedFuture(stopping);
            }
        };
    }

    private Appended run(SourceBatch batch, Reservation memory) {
        DryRuns.Trial trial = dryRuns.run(batch, memory);
        return Appended.of(batch.table(), trial.result()).withRows(new FirstRows().of(trial.rows()));
    }

    private Appended run(SourceBatch batch, RoutingRule rule, Reservation memory) {
        SortedMap<TableName, IngestResult> results = new TreeMap<>();
        FirstRows first = new FirstRows();
        List<RawValue> rows = new ArrayList<>();
        rule.split(batch, () -> dryRuns.targetOf(batch.table()), null, decoder, memory)
                .forEach((table, part) -> {
                    long held = memory.bytes();
                    DryRuns.Trial trial = dryRuns.run(part, memory);
                    results.put(table, trial.result());
                    rows.addAll(first.of(trial.rows()));
                    memory.shrinkTo(held);
                });
        return Appended.ofRouted(batch.table(), results).withRows(rows);
    }
}
