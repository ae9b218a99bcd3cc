package dev.firn.maintenance.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.Report;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.scan.Scans;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatus;
import dev.firn.testing.Replica;
import io.micrometer.core.instrument.Counter;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Three replicas, of which the first holds the table. The others look for jobs whenever one of them waits. */
class SharedMaintenanceTest extends MaintenanceFixture {
    private final List<Member> members = new ArrayList<>();
    private Runnable whileWaiting = () -> members.forEach(Member::runOneJob);
    private Member holder;
    private Member other;

    private final class Member {
        final TableHolders holders;
        final Replica process;
        final MaintenanceService service;
        final FailureRelay relay;

        Member() {
            Ticker ticker = new Ticker() {
                @Override
                public Instant instant() {
                    return clock.instant();
                }

                @Override
                public long nanos() {
                    return clock.nanos();
                }

                @Override
                public void sleep(long nanos) {
                    keepLeases();
                    whileWaiting.run();
                }
            };
            holders = store.journal().join("seat-" + members.size(), ticker);
            process = new Replica(members.isEmpty() ? faulty : store.store(), ticker);
            service = process.sharedMaintenance(SETTINGS, holders);
            relay = new FailureRelay(holders, process.tables.statuses());
        }

        void runOneJob() {
            service.worker().orElseThrow().poll(Runnable::run, () -> true, Runnable::run);
        }

        double total(String counter) {
            return process.registry.find(counter).counters().stream()
                    .mapToDouble(Counter::count)
                    .sum();
        }
    }

    @BeforeEach
    void join() {
        IntStream.range(0, 3).forEach(each -> members.add(new Member()));
        holder = members.get(0);
        other = members.get(1);
        holder.holders.assign(List.of(NAME));
        keepLeases();
        members.forEach(member -> member.holders.poll());
    }

    @AfterEach
    void leave() {
        members.forEach(member -> member.process.close());
    }

    @Test
    void eachReplicaCompactsAPartAndTheFilesKeepTheirStatistics() {
        sixSmallFiles();

        holder.service.runAll(NAME);

        assertThat(members).allMatch(member -> member.total("firn.rewritten") > 0);
        assertThat(ids()).isEqualTo(range(0, 6));
        List<String> entries = new ArrayList<>();
        Scans.forEachTask(
                table().newScan().includeColumnStats(),
                task -> entries.add("%s %s %s %s"
                        .formatted(
                                task.partition().get(0, Integer.class),
                                Conversions.<Long>fromByteBuffer(
                                        Types.LongType.get(),
                                        task.file().lowerBounds().get(1)),
                                Conversions.<Long>fromByteBuffer(
                                        Types.LongType.get(),
                                        task.file().upperBounds().get(1)),
                                task.file().valueCounts().get(1))));
        assertThat(entries).containsExactlyInAnyOrder("0 0 3 2", "1 1 4 2", "2 2 5 2");
        assertThat(sql("SELECT count(*) FROM firn_journal_jobs")).isZero();
    }

    @Test
    void aJobWhoseRunnerDiesIsTakenAgain() {
        sixSmallFiles();
        whileWaiting = () -> {
            assertThat(other.holders.jobs().orElseThrow().claimOpen()).isPresent();
            members.get(2).runOneJob();
            members.get(2).runOneJob();
            assertThat(sql("SELECT count(*) FROM firn_journal_jobs WHERE result IS NULL"))
                    .isOne();
            sql("UPDATE firn_journal_jobs SET claim_end_millis = 0 RETURNING 1");
            whileWaiting = members.get(2)::runOneJob;
        };

        holder.service.runAll(NAME);

        assertThat(members.get(2).total("firn.rewritten")).isGreaterThan(1.5 * holder.total("firn.rewritten"));
        assertThat(files()).hasSize(3);
        assertThat(ids()).isEqualTo(range(0, 6));
    }

    @Test
    void filesOfJobsWhoseOwnerSeemsDeadAreDeletedAndNeverCommitted() {
        sixSmallFiles();
        Set<Path> written = new HashSet<>();
        whileWaiting = () -> {
            Set<Path> before = onDisk();
            members.forEach(Member::runOneJob);
            onDisk().stream().filter(file -> !before.contains(file)).forEach(written::add);
            // The owner has read the results, and stalls before its commit.
            beforeNextCommit(() -> {
                sql("UPDATE firn_journal_replicas SET lease_end_millis = 0 WHERE seat = 'seat-0' RETURNING 1");
                other.holders.poll();
                members.get(2).holders.poll();
                members.stream().skip(1).forEach(Member::runOneJob);
                assertThat(onDisk()).doesNotContainAnyElementsOf(written);
            });
        };

        holder.service.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(written).hasSize(2);
        assertThat(onDisk()).doesNotContainAnyElementsOf(written);
        assertThat(files()).hasSize(6);
        assertThat(ids()).isEqualTo(range(0, 6));
    }

    @Test
    void filesOfAJobGoIfItsCommitFails() {
        sixSmallFiles();
        Set<Path> before = onDisk();
        whileWaiting = () -> {
            members.forEach(Member::runOneJob);
            beforeNextCommit(() -> {
                throw new IllegalStateException("killed");
            });
        };

        assertThatThrownBy(() -> holder.service.runIfDue(NAME, TaskType.COMPACTION))
                .hasMessage("killed");

        assertThat(other.total("firn.rewritten")).isPositive();
        assertThat(onDisk()).isEqualTo(before);
    }

    @Test
    void retentionRunsAsJobs() {
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "at", "type": "timestamptz"}], "properties": {
                 "firn.retention.column": "at", "firn.retention.age": "1d", "write.target-file-size-bytes": "65536"}}""");
        for (int id = 0; id < 3; id++) {
            replica.append(
                    TABLE,
                    "{\"id\": %d, \"at\": \"%s\"}".formatted(id, clock.instant().truncatedTo(ChronoUnit.SECONDS)),
                    "{\"id\": 9, \"at\": \"2000-01-01T00:00:00Z\"}");
        }

        holder.service.runIfDue(NAME, TaskType.RETENTION);

        assertThat(members).allMatch(member -> member.total("firn.rewritten") > 0);
        assertThat(ids()).isEqualTo(range(0, 3));
    }

    @Test
    void theHolderServesARequestThatAnotherReplicaGets() {
        create();
        trickle(0, 3);

        Report report = other.service.erase(NAME);
        other.process.declare(TABLE, "{\"columns\": [{\"name\": \"part\", \"type\": \"string\", \"convert\": true}]}");
        other.service.convertIfSmall(NAME);

        assertThat(report.compaction().filesBefore()).isEqualTo(3);
        assertThat(table().schema().findType("part")).isEqualTo(Types.StringType.get());
        assertThat(holder.process
                        .registry
                        .find("firn.maintenance")
                        .tag("task", "conversion")
                        .tag("outcome", "done")
                        .timer())
                .isNotNull();
        assertThat(other.process.registry.find("firn.maintenance").timers()).isEmpty();
    }

    @Test
    void aRequestRunsWhereItArrivedIfTheHolderDoesNotAnswer() {
        create();
        trickle(0, 3);
        whileWaiting = () -> {};

        assertThat(other.service.runIfDue(NAME, TaskType.COMPACTION)).isFalse();
        assertThat(files()).hasSize(3);
        assertThat(other.service.runAll(NAME).compaction().filesBefore()).isEqualTo(3);
    }

    @Test
    void everyReplicaShowsTheHoldersFailureUntilItEnds() {
        Activity compaction = Activity.MAINTENANCE.task("compaction");
        holder.process.tables.statuses().failed(NAME, compaction, new IllegalStateException("Cannot compact"));
        members.forEach(member -> member.relay.exchange());
        assertThat(other.process.tables.statuses().of(NAME).reason())
                .isEqualTo("On replica %s: Maintenance (compaction): Cannot compact", holder.holders.replica());

        holder.process.tables.statuses().succeeded(NAME, compaction);
        members.forEach(member -> member.relay.exchange());
        assertThat(other.process.tables.statuses().of(NAME)).isEqualTo(TableStatus.OK);
    }

    @Test
    void onlyTheHolderHasGaugesAndEveryReplicaFollowsAPause() {
        create();
        other.process.append(TABLE, row(0, 0));
        List<Scheduler> schedulers = Stream.of(holder, other)
                .map(member -> new Scheduler(member.service, member.process.tables, SETTINGS, clock))
                .toList();
        schedulers.forEach(Scheduler::start);
        try {
            table().updateProperties().set("firn.ingest.paused", "true").commit();
            schedulers.forEach(Scheduler::tick);
            assertThat(holder.process.registry.find("firn.table.data.files").gauges())
                    .hasSize(1);
            assertThat(other.process.registry.find("firn.table.data.files").gauges())
                    .isEmpty();
            assertThat(other.process.tables.statuses().isPaused(NAME)).isTrue();

            holder.holders.leave();
            assertThat(holder.process.registry.find("firn.table.data.files").gauges())
                    .isEmpty();
            table().updateProperties().remove("firn.ingest.paused").commit();
            schedulers.forEach(Scheduler::tick);
            assertThat(holder.process.tables.statuses().isPaused(NAME)).isFalse();
        } finally {
            schedulers.forEach(Scheduler::stop);
        }
    }

    /** Two in each of three partitions, which have settled. With so small a target, their rewrite is worth sharing. */
    private void sixSmallFiles() {
        create(byPart(), "write.target-file-size-bytes", "65536");
        LongStream.range(0, 6).forEach(id -> replica.append(TABLE, row(id, id % 3)));
        clock.advance(Duration.ofHours(1));
    }

    /** Leases end by the database's clock, which a slow machine could pass. */
    void keepLeases() {
        sql("UPDATE firn_journal_replicas SET lease_end_millis = " + Long.MAX_VALUE + " RETURNING 1");
    }

    private long sql(String statement) {
        return store.database().transaction(connection -> {
            try (Statement query = connection.createStatement();
                    ResultSet row = query.executeQuery(statement)) {
                row.next();
                return row.getLong(1);
            }
        });
    }
}
