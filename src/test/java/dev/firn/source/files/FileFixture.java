package dev.firn.source.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.record.format.piece.PieceSizes;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.PolledBatch;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.driver.SourceStatus;
import dev.firn.table.catalog.CatalogSettings;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** A route from a folder to the test's table, with pieces so small that every file has several. The test steps it. */
abstract class FileFixture extends TwoReplicas {
    static final Duration INTERVAL = Duration.ofSeconds(1);
    static final Duration QUIET_TIME = Duration.ofSeconds(10);

    private final List<FileSource> sources = new ArrayList<>();

    @TempDir
    Path folder;

    @AfterEach
    void closeSources() {
        sources.forEach(FileSource::close);
    }

    /** A route in one process. */
    final class Running {
        final FileSource source;
        final SourceDriver<?> driver;
        int reads;

        Running(Replica process) {
            this(process, route(folder.toString(), null, Map.of()), FileShare.ALL, 200);
        }

        Running(Replica process, FileRoute route, FileShare share, int pieceBytes) {
            FileContext context = new FileContext(
                    process.tables,
                    process.ddl,
                    process.ingest,
                    new SourceLimits(process.budget, Replica.UNPACED, clock),
                    Replica.LIMITS,
                    new PieceSizes(pieceBytes, 2048, 1 << 20, 1 << 20),
                    new CatalogSettings(directory.toString(), new CatalogSettings.Named("firn", Map.of())));
            source = new FileSource(route, context, counting(context.storeOf(route)), () -> share, () -> false);
            driver =
                    new SourceDriver<>(source, context.sourceLimits().forOneSource(), SourceStatus.UNWATCHED, INTERVAL);
            sources.add(source);
        }

        /** Loads all that the last listing has found, or the first if there was none. */
        Running catchUp() {
            await().pollInSameThread()
                    .pollDelay(Duration.ZERO)
                    .pollInterval(Duration.ofMillis(2))
                    .until(() -> {
                        if (driver.state() == SourceDriver.State.SEEKING) {
                            clock.advance(Duration.ofMillis(100));
                        }
                        driver.step();
                        return source.isIdle() && driver.oldestOutcome().isEmpty();
                    });
            return this;
        }

        /** Lists the location again after this time, and loads what is due. */
        Running after(Duration time) {
            clock.advance(time);
            driver.step();
            driver.step();
            return catchUp();
        }

        /** Stores one batch of so many pieces, as a process does that is killed next. */
        Outcome storeFirst(int pieces) {
            source.resume(source.locate().join());
            return store(pieces);
        }

        Outcome store(int pieces) {
            PolledBatch batch = ((Source.Polled.Ready) source.poll(pieces)).batch();
            Reservation memory = two.budget.reserve();
            batch.submitted();
            return Replica.await(two.ingest.submit(batch.build(memory, Pace.PROMPT), memory));
        }

        private FileStore counting(FileStore store) {
            return new FileStore() {
                @Override
                public void list(Visitor visitor) {
                    store.list(new Visitor() {
                        @Override
                        public boolean wants(String path) {
                            return visitor.wants(path);
                        }

                        @Override
                        public void file(FoundFile file) {
                            visitor.file(new FoundFile(
                                    file.location(),
                                    file.key(),
                                    file.size(),
                                    file.version(),
                                    file.modifiedMillis(),
                                    (at, into, offset, length) -> {
                                        reads++;
                                        file.content().read(at, into, offset, length);
                                    }));
                        }

                        @Override
                        public void unusable(String location, String reason) {
                            visitor.unusable(location, reason);
                        }
                    });
                }

                @Override
                public boolean showsUnfinishedFiles() {
                    return store.showsUnfinishedFiles();
                }

                @Override
                public void close() {
                    store.close();
                }
            };
        }
    }

    static FileRoute route(String location, String format, Map<String, String> properties) {
        return new FileRoute(location, TABLE, List.of(), format, INTERVAL, QUIET_TIME, false, properties);
    }

    /** Writes a file that has been lying there for a day, and returns its location. */
    String write(String name, byte[] bytes) throws IOException {
        Path file = folder.resolve(name);
        Files.createDirectories(file.getParent());
        Files.write(file, bytes);
        clock.advance(Duration.ofMillis(1));
        Files.setLastModifiedTime(file, FileTime.from(clock.instant().minus(Duration.ofDays(1))));
        return file.toRealPath().toString();
    }

    String write(String name, String text) throws IOException {
        return write(name, text.getBytes(UTF_8));
    }

    static String lines(long from, long to) {
        return LongStream.range(from, to).mapToObj(id -> id(id) + "\n").collect(Collectors.joining());
    }

    static List<Object> range(long from, long to) {
        return LongStream.range(from, to).<Object>mapToObj(Long::valueOf).toList();
    }

    static byte[] gzip(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(bytes)) {
            out.write(text.getBytes(UTF_8));
        }
        return bytes.toByteArray();
    }
}
