package dev.firn.testing;

import java.util.stream.Stream;

/** The Python with PyIceberg that the environment variable FIRN_PYTHON names, or else python3. */
public final class Python {
    private Python() {}

    /** Runs a script and gives the last line that it printed. */
    public static String run(String script, String... arguments) {
        String python = System.getenv().getOrDefault("FIRN_PYTHON", "python3");
        String[] command = Stream.concat(Stream.of(python, "-c", script), Stream.of(arguments))
                .toArray(String[]::new);
        return ServerProcess.run(command).lines().reduce("", (earlier, later) -> later);
    }
}
