package dev.firn.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.manual.Page.Example;
import dev.firn.testing.Python;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.ServerProcess;
import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Runs the examples of one page as a reader does, one after another, and compares the results with those on the page. */
final class Terminal {
    // Any refused request fails the example, and each reply is a line of its own.
    private static final String SETUP = """
            set -eu
            curl() { command curl --silent --show-error --fail-with-body --noproxy '*' --write-out '\\n' "$@"; }
            """;

    private final String address;
    // Each example gets a new shell, so the variables that earlier ones have set are set again.
    private final StringBuilder variables = new StringBuilder();

    Terminal(RunningFirn firn) {
        this.address = firn.uri("").getAuthority();
    }

    /** A page shows the last line of a script's output, or the reply to the last request of a shell example. */
    void run(Example example) {
        String code = example.code().replace("localhost:8080", address);
        boolean isPython = example.language().equals("python");
        String result = isPython ? Python.run(code) : shell(code);
        if (example.output() == null) {
            return;
        }
        if (isPython) {
            assertThat(result).isEqualTo(example.output());
        } else {
            assertThat(shows(
                            JsonMapper.shared().readTree(example.output()),
                            JsonMapper.shared().readTree(result)))
                    .as("%s%nanswered%n%s%nbut the page shows%n%s", example.code(), result, example.output())
                    .isTrue();
        }
    }

    private String shell(String code) {
        String output = ServerProcess.run("bash", "-c", SETUP + variables + code);
        code.lines()
                .filter(line -> line.matches("[A-Z]+=\\S+"))
                .forEach(line -> variables.append(line).append('\n'));
        return output.lines().reduce("", (earlier, later) -> later);
    }

    /** A page may leave out fields of an object, and may write … for a part of a text. All else must be equal. */
    static boolean shows(JsonNode shown, JsonNode reply) {
        if (shown.isObject()) {
            return reply.isObject()
                    && shown.properties().stream()
                            .allMatch(field -> shows(field.getValue(), reply.path(field.getKey())));
        }
        if (shown.isArray()) {
            return reply.isArray()
                    && reply.size() == shown.size()
                    && IntStream.range(0, shown.size()).allMatch(i -> shows(shown.get(i), reply.get(i)));
        }
        if (shown.isString()) {
            String pattern = Arrays.stream(shown.asString().split("…", -1))
                    .map(Pattern::quote)
                    .collect(Collectors.joining(".+"));
            return reply.isString() && reply.asString().matches(pattern);
        }
        return shown.equals(reply);
    }
}
