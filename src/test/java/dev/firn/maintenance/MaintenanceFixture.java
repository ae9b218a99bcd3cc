package dev.firn.maintenance;

import dev.firn.api.inspect.TableDescription;
import dev.firn.api.inspect.TableSummary;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Limits;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.scan.Scans;
import dev.firn.table.status.TableStatus;
import dev.firn.testing.ClockedDisk;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.ManualTicker;
import dev.firn.testing.Replica;
import dev.firn.testing.StoredRows;
import dev.firn.testing.TestCatalog;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.util.unit.DataSize;

/** One replica with its maintenance, and another engine that works on the same table through the catalog. */
public abstract class MaintenanceFixture {
    protected static final String TABLE = "shop.orders";
    protected static final TableName NAME = TableName.parse(TABLE);
    protected static final Duration GRACE = Duration.ofHours(1);
    protected static final Duration PAST_GRACE = GRACE.plusMinutes(1);
    protected static final MaintenanceSettings SETTINGS =
            new MaintenanceSettings(Duration.ofMinutes(1), GRACE, Duration.ofDays(3), 1, DataSize.ofMegabytes(16));
    protected static final Schema SCHEMA = new Schema(
            Types.NestedField.optional(1, "id", Types.LongType.get()),
            Types.NestedField.optional(2, "part", Types.IntegerType.get()));

    @TempDir
    protected Path directory;

    protected final ManualTicker clock = new ManualTicker();
    protected TestCatalog store;
    protected FaultyCatalog faulty;
    protected Replica replica;
    protected MaintenanceService maintenance;

    @BeforeEach
    protected void open() {
        store = openStore();
        faulty = new FaultyCatalog(store.store());
        replica = new Replica(faulty, clock);
        maintenance = replica.maintenance(SETTINGS);
    }

    protected TestCatalog openStore() {
        return new TestCatalog(directory, new ClockedDisk(clock));
    }

    @AfterEach
    protected void close() {
        replica.close();
        store.close();
    }

    /** Replaces the replica by one that remembers nothing. */
    protected void restart() {
        close();
        open();
    }

    /** Replaces the replica by one with a memory budget of this size. */
    protected void limitMemory(DataSize buffer) {
        replica.close();
        Limits usual = Replica.LIMITS;
        replica = new Replica(
                faulty,
                clock,
                Replica.UNPACED,
                new Limits(
                        usual.requestSize(),
                        usual.decodedSize(),
                        usual.depth(),
                        usual.columns(),
                        usual.tables(),
                        buffer));
        maintenance = replica.maintenance(SETTINGS);
    }

    /** Creates the table as Firn does, with these keys and values as properties. */
    protected void create(String... properties) {
        create(PartitionSpec.unpartitioned(), properties);
    }

    protected void create(PartitionSpec spec, String... properties) {
        Map<String, String> pairs = new HashMap<>();
        for (int i = 0; i < properties.length; i += 2) {
            pairs.put(properties[i], properties[i + 1]);
        }
        replica.tables.create(NAME, SCHEMA, spec, pairs);
    }

    protected static PartitionSpec byPart() {
        return PartitionSpec.builderFor(SCHEMA).identity("part").build();
    }

    /** Makes one commit for each id. */
    protected void trickle(long from, long to) {
        LongStream.range(from, to).forEach(id -> replica.append(TABLE, row(id, 0)));
    }

    protected static String row(long id, long part) {
        return "{\"id\": %d, \"part\": %d}".formatted(id, part);
    }

    /** The table as another engine loads it. */
    protected Table table() {
        return store.table(TABLE);
    }

    protected TableMetadata metadata() {
        return TaskContext.operations(table()).current();
    }

    protected TableDescription description() {
        return TableDescription.of(
                TableSummary.of(NAME, metadata(), clock.instant(), null, TableStatus.OK), metadata(), Optional.empty());
    }

    /** For making a task that remembers nothing. */
    protected TaskServices services() {
        return new TaskServices(
                replica.tables,
                new TableLocationIndex(faulty, SETTINGS, clock),
                replica.receipts,
                replica.deadLetterQueue,
                replica.upserts,
                replica.journal,
                new ManifestSettings(DataSize.ofBytes(64_000)),
                SETTINGS,
                replica.budget,
                Optional.empty(),
                new FileFindings(clock),
                new TableMeters(replica.registry),
                clock);
    }

    /** For running one task by itself, as a user's request would. */
    protected TaskContext requested(TableMetadata metadata) {
        return new TaskContext(
                replica.tables.get(NAME),
                metadata,
                new Trigger.Request(),
                new Throttle(1, () -> false, () -> false, clock),
                new ReportBuilder());
    }

    protected List<Long> ids() {
        return ids(table());
    }

    protected static List<Long> ids(Table table) {
        return StoredRows.of(table).stream()
                .map(row -> (Long) row.getField("id"))
                .sorted()
                .toList();
    }

    protected static List<Long> range(long from, long to) {
        return LongStream.range(from, to).boxed().toList();
    }

    protected List<DataFile> files() {
        List<DataFile> files = new ArrayList<>();
        Scans.forEachTask(table().newScan(), task -> files.add(task.file()));
        files.sort(Comparator.comparing(DataFile::dataSequenceNumber));
        return files;
    }

    protected static Path path(String location) {
        return LocalFileIO.path(location);
    }

    /** What is left is a valid Avro file with no entries. */
    protected static void cutOffAfterHeader(ManifestFile manifest) throws IOException {
        Path file = path(manifest.path());
        String bytes = Files.readString(file, StandardCharsets.ISO_8859_1);
        String marker = bytes.substring(bytes.length() - 16);
        Files.writeString(file, bytes.substring(0, bytes.indexOf(marker) + 16), StandardCharsets.ISO_8859_1);
    }

    protected Set<Path> onDisk() {
        Set<Path> files = new HashSet<>();
        ((SupportsPrefixOperations) table().io())
                .listPrefix(table().location())
                .forEach(file -> files.add(path(file.location())));
        return files;
    }

    /** Runs the action once, after the next task has written its files and before it commits. */
    protected void beforeNextCommit(Runnable action) {
        beforeNext(FaultyCatalog.Step.SYNC, action);
    }

    protected void beforeNext(FaultyCatalog.Step wanted, Runnable action) {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (step == wanted) {
                    faulty.inject(FaultyCatalog.NONE);
                    action.run();
                }
            }
        });
    }

    protected long runs(TaskType task, String outcome) {
        return replica
                .registry
                .find("firn.maintenance")
                .tags("task", task.name().toLowerCase(Locale.ROOT), "outcome", outcome)
                .timers()
                .stream()
                .mapToLong(Timer::count)
                .sum();
    }

    /** Writes a file of one row as another engine would, without committing it. */
    protected DataFile write(String location, FileFormat format, long id) throws IOException {
        Table table = table();
        DataWriter<Record> writer = new GenericFileWriterFactory.Builder(table)
                .dataFileFormat(format)
                .build()
                .newDataWriter(table.encryption().encrypt(table.io().newOutputFile(location)), table.spec(), null);
        try (writer) {
            writer.write(GenericRecord.create(table.schema()).copy("id", id));
        }
        return writer.toDataFile();
    }
}
