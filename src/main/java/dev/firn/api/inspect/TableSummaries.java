package dev.firn.api.inspect;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.storage.io.Failures;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.status.TableStatus;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.TableMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Summarizes tables. A status joins what this replica's work has met, what verify has found, and unreadable metadata. */
@Component
public final class TableSummaries {
    private static final Logger LOG = LoggerFactory.getLogger(TableSummaries.class);

    /** A table whose metadata cannot be read. */
    public record Unreadable(String table, String reason, TableStatus status) {}

    /** The summaries of some tables, in their order, and those of them that cannot be read. */
    public record Page(List<TableSummary> tables, List<Unreadable> unreadable) {}

    private final OpenTables tables;
    private final TableSurvey survey;
    private final VerifyFindings findings;
    private final Clock clock;

    public TableSummaries(OpenTables tables, TableSurvey survey, VerifyFindings findings, Clock clock) {
        this.tables = tables;
        this.survey = survey;
        this.findings = findings;
        this.clock = clock;
    }

    public TableSummary of(TableName name, TableMetadata metadata) {
        return new Overview().summaryOf(name, metadata);
    }

    /** How the tables fare, for one reply. {@code all} are all tables of the catalog. */
    public Overview overview(List<TableName> all) throws InterruptedException {
        survey.update(all);
        return new Overview();
    }

    /** Only {@link #read} does I/O. What it finds counts in later answers. */
    public final class Overview {
        private final VerifyFindings.Current found = findings.read();

        private Overview() {}

        /** The statuses of those of these tables that are failing or paused. */
        public Map<TableName, TableStatus> troubled(List<TableName> names) {
            Map<TableName, TableStatus> ofWork = tables.statuses().troubled();
            Map<TableName, TableStatus> troubled = new HashMap<>();
            for (TableName name : names) {
                TableStatus status = join(name, ofWork.getOrDefault(name, TableStatus.OK));
                if (status.state() != TableStatus.State.OK) {
                    troubled.put(name, status);
                }
            }
            return troubled;
        }

        public Set<TableName> withDeadLetters(List<TableName> names) {
            return names.stream()
                    .filter(name -> survey.of(name).hasDeadLetters())
                    .collect(Collectors.toSet());
        }

        public Page read(List<TableName> names) {
            List<TableSummary> read = new ArrayList<>();
            List<Unreadable> unreadable = new ArrayList<>();
            for (TableName name : names) {
                try {
                    tables.refresh(name).ifPresent(metadata -> read.add(summaryOf(name, metadata)));
                } catch (RuntimeException e) {
                    // One damaged table must not hide the others.
                    LOG.warn("Cannot read {} for its summary: {}", name, Futures.describe(e));
                    survey.failed(name, e);
                    unreadable.add(new Unreadable(name.toString(), Failures.publicMessage(e), statusOf(name)));
                }
            }
            return new Page(read, unreadable);
        }

        private TableSummary summaryOf(TableName name, TableMetadata metadata) {
            Long deadLetters = survey.countDeadLetters(name, metadata);
            TableStatus status = tables.statuses().of(name).and(found.statusOf(name, metadata.uuid()));
            return TableSummary.of(name, metadata, clock.instant(), deadLetters, status);
        }

        private TableStatus statusOf(TableName name) {
            return join(name, tables.statuses().of(name));
        }

        private TableStatus join(TableName name, TableStatus ofWork) {
            TableSurvey.Reading reading = survey.of(name);
            return ofWork.and(reading.status()).and(found.statusOf(name, reading.uuid()));
        }
    }
}
