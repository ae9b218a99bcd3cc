package dev.firn.source.postgres;

import dev.firn.model.table.TableName;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.PatternMatchUtils;

/**
 * Which of a database's tables go to which mirrors.
 *
 * @param tables globs over {@code schema.table}
 * @param table may hold {@code {schema}} and {@code {table}}
 * @param changes whether each mirror gets a second table, with a row for each change
 */
record PostgresRoute(
        String url,
        @Nullable String username,
        @Nullable String password,
        @DefaultValue List<String> tables,
        String table,
        @Nullable String slot,
        @Nullable String publication,
        boolean changes) {
    /** The {@code source} label of metrics. */
    static final String SOURCE = "postgres";

    static final String CHANGES_SUFFIX = "__changes";

    private static final Pattern URL = Pattern.compile("jdbc:postgresql://[^/@?]+/([^/?]+)(\\?.*)?");
    private static final Pattern SQL_NAME = Pattern.compile("[a-z0-9_]{1,63}");
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{(schema|table)}");
    // Mirroring the tables in which Firn records its commits would make a new change with each commit.
    private static final Pattern FIRNS_OWN =
            Pattern.compile("iceberg_tables|iceberg_namespace_properties|firn_journal_[a-z]+");
    private static final int DIGEST_DIGITS = 16;

    PostgresRoute {
        // The URL may hold a password, so no message quotes it.
        if (url == null || !URL.matcher(url.strip()).matches()) {
            throw invalid(
                    "url: write it as jdbc:postgresql://host:5432/database, and give username and password apart");
        }
        url = url.strip();
        tables = tables.stream()
                .map(String::strip)
                .filter(glob -> !glob.isEmpty())
                .toList();
        if (tables.isEmpty() || !tables.stream().allMatch(glob -> glob.contains(".") || glob.equals("*"))) {
            throw invalid("tables: give them as schema.table, where * stands for any text, as in public.*");
        }
        if (table == null) {
            throw invalid("table, which is missing: give it as in shop.{table}");
        }
        table = table.strip();
        try {
            TableName.parse(PLACEHOLDER.matcher(table).replaceAll("x")).requireCreatable();
        } catch (TableName.InvalidException e) {
            throw invalid(
                    "table '%s': give it as namespace.table, in which {schema} and {table} may stand".formatted(table));
        }
        if (Stream.of(slot, publication)
                .anyMatch(name -> name != null && !SQL_NAME.matcher(name).matches())) {
            throw invalid("slot or publication: use up to 63 lower-case letters, digits and underscores");
        }
    }

    /** Names the route in its mirrors. It stays the same when the database moves to another server. */
    String id() {
        return digest(String.join("\n", database(), table, Objects.toString(slot, "")));
    }

    /** By default, a name that only this route's replicas have: two readers of one slot would each get a part of it. */
    String slotName(Supplier<String> catalogIdentity) {
        return slot != null ? slot : "firn_" + digest(catalogIdentity.get() + "\n" + id());
    }

    /** Case is ignored, as in names that SQL does not quote. */
    boolean matches(String schema, String name) {
        String full = (schema + "." + name).toLowerCase(Locale.ROOT);
        return tables.stream()
                .filter(glob -> !glob.contains("*") || !FIRNS_OWN.matcher(name).matches())
                .anyMatch(glob -> PatternMatchUtils.simpleMatch(glob.toLowerCase(Locale.ROOT), full));
    }

    TableName mirrorOf(String schema, String name) {
        return TableName.parse(PLACEHOLDER
                .matcher(table)
                .replaceAll(match -> nameable(match.group(1).equals("schema") ? schema : name)));
    }

    /** Whether a table of this name could be one of the route's. */
    boolean mayFeed(TableName name) {
        String glob = PLACEHOLDER.matcher(table).replaceAll("*");
        return !name.isDeadLetters()
                && PatternMatchUtils.simpleMatch(new String[] {glob, glob + CHANGES_SUFFIX}, name.toString());
    }

    /** What the route as a whole is shown as reading. */
    String label() {
        return database() + ":" + String.join(",", tables);
    }

    @Override
    public String toString() {
        return label() + " to " + table;
    }

    static String digest(String text) {
        return DigestUtils.sha256Hex(text).substring(0, DIGEST_DIGITS);
    }

    private String database() {
        return URL.matcher(url).replaceFirst("$1");
    }

    /** A name with other letters than a-z gets a digest, so that two such names stay apart. */
    private static String nameable(String name) {
        String lower = name.toLowerCase(Locale.ROOT);
        String plain = lower.replaceAll("[^a-z0-9_-]", "_");
        return StringUtils.isAsciiPrintable(lower)
                ? plain
                : plain + "_" + digest(lower).substring(0, 8);
    }

    private static IllegalArgumentException invalid(String settingAndHint) {
        return new IllegalArgumentException("Invalid firn.postgres.routes[]." + settingAndHint);
    }
}
