package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.record.format.Lines;
import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.TableMetadata;

/** File routes: against the same rows over HTTP, and with very many files. */
final class FileLoads {

    private static final FileTime LONG_AGO = FileTime.from(Instant.parse("2020-01-01T00:00:00Z"));
    private static final int LISTINGS = 5;
    private static final int LISTING_SECONDS = 3;

    /** The bodies are also one file if they can be joined, and otherwise a file each. */
    private record Workload(String extension, List<Body> bodies, List<Path> files, Rates overHttp, Rates fromFiles) {
        String table() {
            return extension.replace('.', '_');
        }
    }

    private FileLoads() {}

    static void againstHttp(Run run) throws Exception {
        int rows = run.scaled(Clicks.ROWS / 2);
        List<Body> lines = Clicks.bodies(Shape.FLAT, rows, Clicks.REQUEST_ROWS);
        List<String> tables = List.of("ndjson", "ndjson_gz", "csv", "avro", "parquet");
        List<String> settings = new ArrayList<>(List.of(FirnServer.NO_MAINTENANCE));
        for (String table : tables) {
            settings.addAll(route(tables.indexOf(table), run.directory(table), table, 1));
        }
        List<Workload> workloads;
        try (FirnServer firn = new FirnServer(run.directory("firn"), settings.toArray(String[]::new))) {
            for (String table :
                    Stream.concat(tables.stream(), Stream.of("source")).toList()) {
                firn.declare(table, Clicks.SCHEMA);
            }
            firn.postAll("source", lines, 1);
            workloads = workloads(run, lines, firn.warehouse.files("source"));
            run.warmUp(() -> {
                for (Workload workload : workloads) {
                    firn.postAll(workload.table(), workload.bodies(), Throughput.CONNECTIONS);
                    load(run, firn, workload);
                }
            });
            for (int round = 0; round < run.rounds(); round++) {
                for (Workload workload : workloads) {
                    workload.overHttp()
                            .measure(
                                    firn.process,
                                    rows,
                                    () -> firn.postAll(workload.table(), workload.bodies(), Throughput.CONNECTIONS));
                    workload.fromFiles().measure(firn.process, rows, () -> load(run, firn, workload));
                }
            }
        }
        run.header("Format", "Thousand rows a CPU-second from files", "Over HTTP", "Ratio");
        for (Workload workload : workloads) {
            Samples files = workload.fromFiles().perCpuSecond;
            run.row(
                    workload.extension(),
                    files,
                    workload.overHttp().perCpuSecond,
                    files.over(workload.overHttp().perCpuSecond));
        }
    }

    /** A folder that is renamed holds new files, so the same ones are loaded ten times. */
    static void manyFiles(Run run) throws Exception {
        int files = run.scaled(100_000);
        Path root = run.directory("root");
        Path folder = run.directory("made");
        for (int file = 0; file < files; file++) {
            Path day = Files.createDirectories(folder.resolve("day-" + file / 1000));
            Files.setLastModifiedTime(Files.writeString(day.resolve(file + ".ndjson"), "{\"items\":1}\n"), LONG_AGO);
        }
        run.header(
                "Files loaded",
                "Bytes of metadata.json",
                "Of those, the record of files",
                "CPU ms a listing",
                "Ms of a plain walk",
                "Read calls a listing");
        try (FirnServer firn = new FirnServer(
                run.directory("firn"), route(0, root, "many", LISTING_SECONDS).toArray(String[]::new))) {
            firn.declare("many", Clicks.SCHEMA);
            for (int round = 1; round <= 10; round++) {
                folder = Files.move(folder, root.resolve("round-" + round));
                long rows = (long) round * files;
                firn.process.await("the files to load", () -> firn.warehouse.rows("many") >= rows);
                Run.requireEqual("count of rows", firn.warehouse.rows("many"), rows);
                if (round == 1 || round == 10) {
                    reportIdle(run, firn, root, files, rows);
                }
                folder = Files.move(folder, run.directory().resolve("made"));
            }
        }
    }

    private static void reportIdle(Run run, FirnServer firn, Path root, int files, long loaded) throws Exception {
        firn.maintain("many");
        TableMetadata table =
                ((HasTableOperations) firn.warehouse.load("many")).operations().current();
        long recordBytes = table.properties().entrySet().stream()
                .filter(property -> property.getKey().startsWith("firn.state.files"))
                .mapToLong(property -> property.getValue().length())
                .sum();
        double cpuBefore = firn.process.cpuMillis();
        long readsBefore = firn.process.readCalls();
        Thread.sleep(1000L * LISTINGS * LISTING_SECONDS);
        double cpuMillis = (firn.process.cpuMillis() - cpuBefore) / LISTINGS;
        long reads = (firn.process.readCalls() - readsBefore) / LISTINGS;
        double walkMillis = Run.millis(() -> {
            try (Stream<Path> all =
                    Files.find(root, Integer.MAX_VALUE, (path, attributes) -> attributes.isRegularFile())) {
                Run.requireEqual("count of files", all.count(), files);
            }
        });
        run.row(
                loaded,
                Files.size(LocalFileIO.path(table.metadataFileLocation())),
                recordBytes,
                cpuMillis,
                walkMillis,
                reads);
    }

    private static List<String> route(int index, Path folder, String table, int seconds) {
        return Stream.of(
                        "location=" + folder, "table=" + Warehouse.NAMESPACE + "." + table, "interval=" + seconds + "s")
                .map(setting -> "firn.files.routes[%d].%s".formatted(index, setting))
                .toList();
    }

    private static void load(Run run, FirnServer firn, Workload workload) throws Exception {
        long rows = firn.warehouse.rows(workload.table()) + Body.rows(workload.bodies());
        Path links = run.directory("links");
        for (Path file : workload.files()) {
            Files.createLink(links.resolve(file.getFileName()), file);
        }
        Files.move(links, run.directory(workload.table()).resolve("up-to-" + rows));
        firn.process.await("the files to load", () -> firn.warehouse.rows(workload.table()) >= rows);
        Run.requireEqual("count of rows", firn.warehouse.rows(workload.table()), rows);
    }

    private static List<Workload> workloads(Run run, List<Body> lines, List<DataFile> dataFiles) throws IOException {
        List<Body> gzip = lines.stream().map(Body::gzipped).toList();
        List<Body> csv = lines.stream().map(Clicks::asCsv).toList();
        List<Body> parquet = new ArrayList<>();
        for (DataFile file : dataFiles) {
            byte[] bytes = Files.readAllBytes(LocalFileIO.path(file.location()));
            parquet.add(new Body("application/vnd.apache.parquet", bytes, (int) file.recordCount()));
        }
        List<Body> avro = Clicks.bodies(Shape.AVRO, (int) Body.rows(lines), Clicks.REQUEST_ROWS);
        return List.of(
                workload(run, "ndjson", lines, true),
                workload(run, "ndjson.gz", gzip, true),
                workload(run, "csv", csv, true),
                workload(run, "avro", avro, false),
                workload(run, "parquet", parquet, false));
    }

    private static Workload workload(Run run, String extension, List<Body> bodies, boolean joins) throws IOException {
        Set<Path> files = new LinkedHashSet<>();
        for (Body body : bodies) {
            Path file = run.directory("made").resolve((joins ? 0 : files.size()) + "." + extension);
            int from = !files.add(file) && extension.equals("csv") ? Lines.next(body.bytes(), 0) : 0;
            Files.write(
                    file,
                    Arrays.copyOfRange(body.bytes(), from, body.bytes().length),
                    StandardOpenOption.CREATE,
                    StandardOpenOption.APPEND);
            Files.setLastModifiedTime(file, LONG_AGO);
        }
        return new Workload(extension, bodies, List.copyOf(files), new Rates(), new Rates());
    }
}
