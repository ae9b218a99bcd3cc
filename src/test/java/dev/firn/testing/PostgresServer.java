package dev.firn.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;

/** A new PostgreSQL cluster on loopback, from the binaries on PATH or in Debian's place for them. */
public final class PostgresServer implements AutoCloseable {
    public static final String USER = "firn";
    public static final String PASSWORD = "postgres-secret-8f2c";

    private static final Path DEBIAN = Path.of("/usr/lib/postgresql");
    private static final boolean ROOT = System.getProperty("user.name").equals("root");

    /** Which binaries run the server. */
    public enum Release {
        DEBIAN,
        /** Those in the folder that the environment variable FIRN_NEWEST_POSTGRES names. */
        NEWEST
    }

    private final int port = ServerProcess.freePort();
    private final Path log = ServerProcess.temporaryLog();
    private final Path home;
    private final String data;
    private final String[] settings;
    private final Release release;
    private ServerProcess process;

    /** Creates the cluster and starts it. Settings are written as {@code name=value}. */
    public PostgresServer(String... settings) {
        this(Release.DEBIAN, settings);
    }

    public PostgresServer(Release release, String... settings) {
        this.release = release;
        this.settings = settings;
        try {
            // Not a @TempDir, which the user postgres could not enter.
            home = Files.createTempDirectory("firn-postgres-");
            Path password = Files.writeString(home.resolve("password"), PASSWORD);
            if (ROOT) {
                ServerProcess.run("chown", "-R", "postgres", home.toString());
            }
            data = home.resolve("data").toString();
            run("initdb", "-D", data, "-U", USER, "-A", "scram-sha-256", "--pwfile=" + password, "-E", "UTF8", "-N");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        start();
    }

    public int port() {
        return port;
    }

    public long pid() {
        return process.pid();
    }

    public String uri() {
        return "jdbc:postgresql://127.0.0.1:" + port + "/postgres";
    }

    /** The {@code firn.catalog.properties} of a catalog in this database. */
    public Map<String, String> catalogProperties(String warehouse) {
        return Map.of(
                "type", "jdbc", "uri", uri(), "jdbc.user", USER, "jdbc.password", PASSWORD, "warehouse", warehouse);
    }

    public Connection connect() throws SQLException {
        return DriverManager.getConnection(uri(), USER, PASSWORD);
    }

    /** Runs pgbench on one of its databases. */
    public void pgbench(String database, String... arguments) {
        String target = "postgresql://%s:%s@127.0.0.1:%d/%s".formatted(USER, PASSWORD, port, database);
        run("pgbench", Stream.concat(Stream.of(arguments), Stream.of(target)).toArray(String[]::new));
    }

    /** Starts the server again after {@link #crash}, and waits until it takes connections. */
    public void start() {
        List<String> command = command("postgres", "-D", data, "-h", "127.0.0.1", "-p", String.valueOf(port), "-k", "");
        Stream.of(settings).forEach(setting -> command.add("--" + setting));
        process = new ServerProcess(command, Map.of(), log);
        process.awaitReady(() -> {
            connect().close();
            return true;
        });
    }

    /** Stops the server in good order. It waits for its replication connections, and fails if they do not let go. */
    public void stop() {
        run("pg_ctl", "-D", data, "-m", "fast", "-t", "20", "stop");
        process.close();
        process = null;
    }

    /** Stops the server at once, with no checkpoint and no word to its clients. */
    public void crash() {
        run("pg_ctl", "-D", data, "-m", "immediate", "stop");
        process.close();
        process = null;
    }

    @Override
    public void close() {
        if (process != null) {
            crash();
        }
        FileSystemUtils.deleteRecursively(home.toFile());
    }

    private void run(String program, String... arguments) {
        ServerProcess.run(command(program, arguments).toArray(String[]::new));
    }

    private static String newest(String program) {
        String folder = System.getenv("FIRN_NEWEST_POSTGRES");
        assertThat(folder).as("FIRN_NEWEST_POSTGRES, which .ci/run sets").isNotNull();
        return Path.of(folder, program).toString();
    }

    /** PostgreSQL refuses to run as root. */
    private List<String> command(String program, String... arguments) {
        List<String> command = new ArrayList<>(
                ROOT ? List.of("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups") : List.of());
        String[] versions = DEBIAN.toFile().list();
        command.add(
                release == Release.NEWEST
                        ? newest(program)
                        : Stream.of(versions == null ? new String[0] : versions)
                                .map(version ->
                                        DEBIAN.resolve(version).resolve("bin").resolve(program))
                                .filter(Files::isExecutable)
                                .max(Comparator.naturalOrder())
                                .map(Path::toString)
                                .orElse(program));
        command.addAll(List.of(arguments));
        return command;
    }
}
