package dev.firn.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Runs Firn by the Dockerfile's own commands, on the Java 25 that FIRN_IMAGE_JAVA names, without a container. */
final class Image {
    private Image() {}

    /** The image's JVM and its options. The AOT cache is left out, as it only shortens the start. */
    static List<String> jvm() throws IOException {
        return Stream.concat(
                        Stream.of(java()),
                        entryPoint().stream().filter(word -> word.matches("(-XX:|--).*") && !word.contains("AOTCache")))
                .toList();
    }

    /** Unpacks the jar and trains the cache, and returns the command that starts the result. */
    static List<String> build(Path app) throws Exception {
        Child.server(
                        app,
                        List.of(
                                java(),
                                "-Djarmode=tools",
                                "-jar",
                                FirnServer.JAR,
                                "extract",
                                "--force",
                                "--destination",
                                app.toString()))
                .awaitSuccess();
        Child.server(app, inFolder(app, List.of(after("RUN java ").split(" +"))))
                .awaitSuccess();
        return inFolder(app, entryPoint());
    }

    private static String java() {
        return Objects.requireNonNull(
                System.getenv("FIRN_IMAGE_JAVA"),
                "Cannot run Firn as its image does: set FIRN_IMAGE_JAVA to a java 25");
    }

    private static List<String> entryPoint() throws IOException {
        return List.of(new ObjectMapper().readValue("[" + after("ENTRYPOINT [\"java\","), String[].class));
    }

    private static String after(String start) throws IOException {
        return Files.readString(Path.of("Dockerfile"))
                .replace("\\\n", "")
                .lines()
                .filter(line -> line.startsWith(start))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("Cannot find '%s' in the Dockerfile".formatted(start)))
                .substring(start.length());
    }

    private static List<String> inFolder(Path app, List<String> javaArguments) {
        return Stream.concat(Stream.of("env", "--chdir=" + app, java()), javaArguments.stream())
                .toList();
    }
}
