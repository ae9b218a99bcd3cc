package dev.firn.record.debezium;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** The code blocks of docs/guides/debezium.md, with a test's own names and addresses in them. */
final class Recipe {
    private static final String FIRST_SECTION = "## From a database to its mirror";

    private final String page;

    /** Each key is replaced by its value. */
    Recipe(Map<String, String> replacements) throws IOException {
        String text = Files.readString(Path.of("docs/guides/debezium.md"));
        for (Map.Entry<String, String> replacement : replacements.entrySet()) {
            text = text.replace(replacement.getKey(), replacement.getValue());
        }
        this.page = text;
    }

    /** The settings that all connectors have, and those of this database. */
    Map<String, String> connector(String database) {
        Map<String, String> settings = new HashMap<>(json(block(FIRST_SECTION, "json")));
        settings.putAll(json(block("### " + database, "json")));
        return settings;
    }

    String sql(String database) {
        return block("### " + database, "sql");
    }

    String firnSettings() {
        return block(FIRST_SECTION, "yaml");
    }

    /** The key and the value of the message that asks for a new snapshot of the table app.orders. */
    String[] snapshotSignal() {
        return block("### A new snapshot", "sh")
                .split("echo '")[1]
                .split("'")[0]
                .split("\\|");
    }

    private String block(String heading, String language) {
        Matcher block = Pattern.compile("```" + language + "\n(.*?)\n *```", Pattern.DOTALL)
                .matcher(page);
        if (!block.find(page.indexOf(heading + "\n"))) {
            throw new IllegalStateException("No " + language + " after " + heading);
        }
        return block.group(1).stripIndent();
    }

    private static Map<String, String> json(String text) {
        return JsonMapper.shared().readValue(text, new TypeReference<>() {});
    }
}
