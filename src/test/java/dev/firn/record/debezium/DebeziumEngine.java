package dev.firn.record.debezium;

import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Runs a real Debezium connector in a process of its own, from src/test/debezium. */
final class DebeziumEngine {
    private final Path directory;
    private final String classPath;

    DebeziumEngine(Path directory) throws IOException {
        Path file = directory.resolve("debezium.classpath");
        ServerProcess.run(
                "./mvnw",
                "-B",
                "-q",
                "--file=src/test/debezium/pom.xml",
                "-Dmdep.outputFile=" + file,
                "dependency:build-classpath");
        this.directory = directory;
        this.classPath = Files.readString(file);
    }

    /** Debezium, its connectors and their JDBC drivers. */
    String classPath() {
        return classPath;
    }

    ServerProcess start(String broker, Map<String, String> settings) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx512m",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                classPath,
                "src/test/debezium/Capture.java",
                broker,
                "name=" + settings.get("topic.prefix"),
                "offset.storage.file.filename=" + directory.resolve("debezium.offsets")));
        settings.forEach((name, value) -> command.add(name + "=" + value));
        return new ServerProcess(command, Map.of(), ServerProcess.temporaryLog());
    }
}
