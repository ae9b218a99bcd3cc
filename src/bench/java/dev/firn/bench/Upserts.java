package dev.firn.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.StreamSupport;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;

/** Random upserts of click events by their id, which is a UUID as text. */
final class Upserts {
    private static final int KEYS = 20_000_000;
    private static final int PEER_KEYS = 2_000_000;
    private static final int SMALL_REQUEST_ROWS = 5000;
    private static final int UPDATES_A_SECOND = 25_000;
    private static final int MINUTES = 5;
    private static final Set<Integer> SCANNED_MINUTES = Set.of(3, 5);

    private Upserts() {}

    static void againstAppends(Run run) throws Exception {
        int keys = run.scaled(KEYS);
        int rows = run.scaled(Clicks.ROWS / 2);
        List<Body> appended = Clicks.bodies(Clicks.Shape.FLAT, rows, Clicks.REQUEST_ROWS);
        Rates appends = new Rates();
        Rates upserts = new Rates();
        Rates rebuilds = new Rates();
        try (FirnServer firn = new FirnServer(run.directory("firn"), FirnServer.NO_MAINTENANCE)) {
            firn.declare("appended", Clicks.SCHEMA);
            load(firn, "warm", 3, rows);
            List<Body> warm = Clicks.updates(rows, rows, Clicks.REQUEST_ROWS, 0);
            run.warmUp(() -> firn.postAll("warm", warm, Throughput.CONNECTIONS));
            load(firn, "keyed", 3, keys);
            for (int round = 0; round < run.rounds(); round++) {
                // An index serves one key, so it is built anew when a key is declared and checked for duplicates.
                firn.declare("keyed", Map.of("key", List.of(Clicks.KEY, "user_id")));
                firn.post("keyed", Clicks.updates(keys, 1, round));
                Body first = Clicks.updates(keys, 1, round);
                rebuilds.measure(firn.process, keys, () -> {
                    firn.declare("keyed", Map.of("key", List.of(Clicks.KEY)));
                    firn.post("keyed", first);
                });
            }
            double bytesAKey = firn.metric("firn_upsert_index_bytes", "keyed") / keys;
            for (int round = 0; round < run.rounds(); round++) {
                List<Body> bodies = Clicks.updates(keys, rows, Clicks.REQUEST_ROWS, round + 1);
                appends.measure(firn.process, rows, () -> firn.postAll("appended", appended, Throughput.CONNECTIONS));
                upserts.measure(firn.process, rows, () -> firn.postAll("keyed", bodies, Throughput.CONNECTIONS));
            }
            Run.requireEqual("count of live rows", firn.warehouse.liveRows("keyed"), keys);
            run.header("Work on " + Run.text(keys) + " keys, v3", "Thousand rows a CPU-second", "Against appends");
            run.row("Appends", appends.perCpuSecond, "");
            run.row("Random upserts", upserts.perCpuSecond, upserts.perCpuSecond.over(appends.perCpuSecond));
            run.row("Building the index", rebuilds.perCpuSecond, "");
            System.out.printf(
                    "%nIndex: %.1f bytes a key when built, and %.1f after the upserts%n",
                    bytesAKey, firn.metric("firn_upsert_index_bytes", "keyed") / keys);
        }
    }

    /** Each side commits one request at a time. Firn does twenty times as many, so that its time can be measured. */
    static void againstPyIceberg(Run run) throws Exception {
        int keys = run.scaled(PEER_KEYS);
        Path python = run.directory("python");
        try (Warehouse warehouse = new Warehouse(python)) {
            warehouse.create("clicks");
        }
        Rates own = new Rates();
        Rates theirs = new Rates();
        try (FirnServer firn = new FirnServer(run.directory("firn"), FirnServer.NO_MAINTENANCE);
                Child peer = Child.peer(python, Child.python("upsert", python.toString()))) {
            Path file = run.directory().resolve("rows.json");
            peer.ask(Files.write(file, Clicks.body(Clicks.Shape.FLAT, 0, keys).bytes())
                    .toString());
            for (int round = -1; round < run.rounds(); round++) {
                String table = "clicks" + (round + 1);
                load(firn, table, 3, keys);
                List<Body> bodies = Clicks.updates(keys, 20 * SMALL_REQUEST_ROWS, SMALL_REQUEST_ROWS, round + 1);
                if (round < 0) {
                    run.warmUp(() -> firn.postAll(table, bodies, 1));
                }
                Files.write(file, bodies.get(0).bytes());
                (round < 0 ? new Rates() : own)
                        .measure(firn.process, Body.rows(bodies), () -> firn.postAll(table, bodies, 1));
                (round < 0 ? new Rates() : theirs)
                        .measure(
                                peer,
                                SMALL_REQUEST_ROWS,
                                () -> Run.requireEqual(
                                        "count of rows", Long.parseLong(peer.ask(file.toString())), keys));
            }
        }
        run.header("Upserts into " + Run.text(keys) + " keys", "Thousand rows a CPU-second", "Firn's ratio");
        run.row("Firn", own.perCpuSecond, "");
        run.row("PyIceberg", theirs.perCpuSecond, own.perCpuSecond.over(theirs.perCpuSecond));
    }

    /** A v2 and a v3 table take updates side by side. Their states are scanned afterwards, when nothing else runs. */
    static void steadily(Run run) throws Exception {
        int keys = run.scaled(KEYS);
        List<String> tables = List.of("v2", "v3");
        int requestsEach = run.scaled(60 * UPDATES_A_SECOND / SMALL_REQUEST_ROWS);
        Table clean;
        Map<String, Table> updated = new LinkedHashMap<>();
        try (FirnServer firn = new FirnServer(run.directory("firn"))) {
            for (String table : tables) {
                load(firn, table, 2 + tables.indexOf(table), keys);
            }
            clean = firn.warehouse.load("v3");
            run.header(
                    "Minute",
                    "Table",
                    "Thousand rows a second",
                    "Data files",
                    "Delete files",
                    "Dead rows, %",
                    "Index, bytes a key");
            for (int minute = 1; minute <= MINUTES; minute++) {
                long seed = (long) minute << Integer.SIZE;
                long startNanos = System.nanoTime();
                FirnServer.inParallel(4 * Throughput.CONNECTIONS, tables.size() * requestsEach, index -> {
                    Body body = Clicks.updates(keys, SMALL_REQUEST_ROWS, seed + index);
                    long dueNanos = (long) (1e9 * index * SMALL_REQUEST_ROWS / UPDATES_A_SECOND / tables.size());
                    TimeUnit.NANOSECONDS.sleep(startNanos + dueNanos - System.nanoTime());
                    firn.post(tables.get(index % tables.size()), body);
                });
                double rate = 1e6 * requestsEach * SMALL_REQUEST_ROWS / (System.nanoTime() - startNanos);
                for (String name : tables) {
                    Table table = firn.warehouse.load(name);
                    run.row(
                            minute,
                            name,
                            rate,
                            total(table, SnapshotSummary.TOTAL_DATA_FILES_PROP),
                            total(table, SnapshotSummary.TOTAL_DELETE_FILES_PROP),
                            100 - 100.0 * keys / total(table, SnapshotSummary.TOTAL_RECORDS_PROP),
                            firn.metric("firn_upsert_index_bytes", name) / keys);
                    if (SCANNED_MINUTES.contains(minute)) {
                        updated.put(name + " after minute " + minute, table);
                    }
                }
            }
        }
        compareScans(run, keys, clean, updated);
    }

    private static void compareScans(Run run, int keys, Table clean, Map<String, Table> updated) throws Exception {
        run.header("Full scan by Iceberg Java", "Seconds", "Against the clean table just before");
        double cleanMillis = 0;
        int scans = 0;
        for (Map.Entry<String, Table> state : updated.entrySet()) {
            cleanMillis = scans++ % 2 == 0 ? scanMillis(clean, keys) : cleanMillis;
            double millis = scanMillis(state.getValue(), keys);
            run.row(state.getKey(), millis / 1000, millis / cleanMillis);
        }
    }

    private static double scanMillis(Table table, int keys) throws Exception {
        return Run.millis(() -> {
            try (CloseableIterable<Record> rows = IcebergGenerics.read(table).build()) {
                Run.requireEqual(
                        "count of scanned rows",
                        StreamSupport.stream(rows.spliterator(), false).count(),
                        keys);
            }
        });
    }

    /** An empty table of format version 3, with its key. */
    static void declare(FirnServer firn, String table) throws IOException {
        firn.declare(table, Clicks.SCHEMA);
        firn.declare(table, Map.of("properties", Map.of("format-version", "3"), "key", List.of(Clicks.KEY)));
    }

    /** Appends and compacts the events, and then gives the table its key. */
    private static void load(FirnServer firn, String table, int formatVersion, int keys) throws Exception {
        firn.declare(table, Clicks.SCHEMA);
        firn.declare(table, Map.of("properties", Map.of("format-version", Integer.toString(formatVersion))));
        FirnServer.inParallel(Throughput.CONNECTIONS, (keys + Clicks.REQUEST_ROWS - 1) / Clicks.REQUEST_ROWS, index -> {
            int first = index * Clicks.REQUEST_ROWS;
            firn.post(table, Clicks.body(Clicks.Shape.FLAT, first, Math.min(Clicks.REQUEST_ROWS, keys - first)));
        });
        firn.maintain(table);
        firn.declare(table, Map.of("key", List.of(Clicks.KEY)));
    }

    private static long total(Table table, String property) {
        return Long.parseLong(table.currentSnapshot().summary().get(property));
    }
}
