package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskServices;
import dev.firn.model.table.RowRetention;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.conversion.ConversionRules;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.upsert.ExpiringKeys;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a rewrite does to the live rows of its files, besides giving them the table's present schema and sort order. */
sealed interface RowEdit {
    RowEdit NONE = new None();

    /** Whether the table, as it is at the commit, still asks for this edit. */
    boolean isWantedBy(TableMetadata table);

    /** Keeps the rows as they are. */
    record None() implements RowEdit {
        @Override
        public boolean isWantedBy(TableMetadata table) {
            return true;
        }
    }

    /** Leaves out the rows whose value in the retention's column is before the cutoff. */
    record Expire(RowRetention retention, long cutoffMillis) implements RowEdit {
        @Override
        public boolean isWantedBy(TableMetadata table) {
            return RowRetention.of(table.schema(), table.properties()).equals(Optional.of(retention));
        }

        /**
         * On an upsert table, stores the versions of these files' expired rows, so that a late and older change cannot
         * bring them back. It makes commits of its own, which must come before the removal and are harmless if that
         * fails.
         */
        void keepVersions(List<FileScanTask> files, TaskContext context, TaskServices services) {
            ExpiredRows expired = rowsIn(context.metadata().schema());
            RewriteMemory.waiting(services.budget(), context).retrying(() -> {}, () -> {
                new ExpiringKeys(services.upserts(), context.table())
                        .keep(
                                context.metadata(),
                                files,
                                retention.fieldId(),
                                expired::include,
                                context.throttle()::pause);
                return true;
            });
        }

        ExpiredRows rowsIn(Schema schema) {
            return new ExpiredRows(schema, retention.fieldId(), cutoffMillis);
        }
    }

    /**
     * Adds the new columns of a pending conversion beside the old ones.
     *
     * @param remainingBytes the size of all files that lacked the new columns when the rewrite was planned
     */
    record Convert(PendingConversion conversion, long remainingBytes) implements RowEdit {
        private static final Logger LOG = LoggerFactory.getLogger(Convert.class);

        @Override
        public boolean isWantedBy(TableMetadata table) {
            return PendingConversion.of(table)
                    .filter(now -> now.token().equals(conversion.token()))
                    .isPresent();
        }

        /** Stages the progress that this result makes, unless it shows that the conversion must be given up. */
        void stageProgress(CommitAttempt attempt, RewriteResult result) {
            PendingConversion next =
                    advance(PendingConversion.of(attempt.base()).orElseThrow(), result);
            if (!giveUpIfInexact(attempt, next)) {
                next.stage(attempt);
            }
        }

        /**
         * Stages the end of a conversion that Firn began by itself if it would change a value, and returns whether it
         * did.
         */
        static boolean giveUpIfInexact(CommitAttempt attempt, PendingConversion conversion) {
            boolean inexact = conversion.automatic() && conversion.progress().rescuedValues() > 0;
            if (inexact) {
                LOG.warn(
                        "Columns of {} are not widened to double, which would change some of their integers",
                        attempt.table().name());
                ConversionRules.giveUp(attempt, conversion);
            }
            return inexact;
        }

        /** The conversion as the table has it, with the progress that this result makes. */
        PendingConversion advance(PendingConversion now, RewriteResult result) {
            return now.with(now.progress()
                    .plus(new PendingConversion.Progress(
                            result.misfits().rescued(),
                            result.misfits().nulls(),
                            remainingBytes - RewritePlan.bytesOf(result.replaced()))));
        }
    }
}
