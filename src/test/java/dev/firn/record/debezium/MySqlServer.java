package dev.firn.record.debezium;

import dev.firn.testing.ServerProcess;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.ServiceLoader;

/** A new MySQL server on loopback, from the mysqld on PATH. Its JDBC driver is the one that Debezium has. */
final class MySqlServer implements AutoCloseable {
    private final int port = ServerProcess.freePort();
    private final URLClassLoader drivers;
    private final ServerProcess process;

    MySqlServer(Path directory, String classPath) throws IOException {
        List<URL> jars = new ArrayList<>();
        for (String jar : classPath.strip().split(File.pathSeparator)) {
            jars.add(Path.of(jar).toUri().toURL());
        }
        drivers = new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
        List<String> command = new ArrayList<>(List.of(
                "mysqld",
                "--no-defaults",
                "--user=" + System.getProperty("user.name"),
                "--datadir=" + directory.resolve("data"),
                "--innodb-flush-method=nosync",
                "--performance-schema=OFF"));
        command.add("--initialize-insecure");
        ServerProcess.run(command.toArray(String[]::new));
        command.remove("--initialize-insecure");
        command.addAll(List.of(
                "--bind-address=127.0.0.1",
                "--port=" + port,
                "--socket=" + directory.resolve("socket"),
                "--mysqlx=OFF",
                "--sync-binlog=0",
                "--default-time-zone=+00:00"));
        process = new ServerProcess(command, Map.of(), ServerProcess.temporaryLog());
        process.awaitReady(() -> {
            connect().close();
            return true;
        });
    }

    int port() {
        return port;
    }

    /** As root. A statement may hold several. */
    Connection connect() throws SQLException {
        String url =
                "jdbc:mysql://127.0.0.1:%d/?user=root&allowMultiQueries=true&useServerPrepStmts=true&tinyInt1isBit=false"
                        .formatted(port);
        for (Driver driver : ServiceLoader.load(Driver.class, drivers)) {
            if (driver.acceptsURL(url)) {
                return driver.connect(url, new Properties());
            }
        }
        throw new SQLException("No driver for MySQL");
    }

    @Override
    public void close() throws IOException {
        process.close();
        drivers.close();
    }
}
