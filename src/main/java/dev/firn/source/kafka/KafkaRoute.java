package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.table.TableFeed;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.source.OperationHeader;
import dev.firn.source.routing.FieldRule;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Which topics go to which table.
 *
 * @param topicPattern matches whole names, and is given in place of {@code topics}
 * @param table may hold {@code {topic}}, and {@code {1}} to {@code {9}} for the groups of the pattern
 * @param metadataColumns whether each row gets its message's topic, partition, offset, timestamp and key
 * @param routeBy the field whose value, after the table's name, names each record's table
 * @param op what each record does to an upsert table, unless its message has an {@link OperationHeader}
 * @param envelope {@code debezium} if the values are change events
 */
record KafkaRoute(
        @DefaultValue List<String> topics,
        @Nullable Pattern topicPattern,
        String table,
        @DefaultValue("json") ValueFormat format,
        boolean metadataColumns,
        @Nullable String groupId,
        @Nullable String routeBy,
        @Nullable String op,
        @Nullable String envelope) {

    private static final Pattern TOPIC = Pattern.compile("[A-Za-z0-9._-]{1,249}");
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{(topic|[1-9])}");

    /** What a message's value holds. */
    enum ValueFormat {
        /** One object, an array of objects, or objects one after another. */
        JSON,
        /** One record in the Confluent wire format. */
        AVRO,
        /** One message in the Confluent wire format. */
        PROTOBUF
    }

    KafkaRoute {
        topics = topics.stream().map(String::strip).distinct().toList();
        if (topics.isEmpty() == (topicPattern == null)) {
            throw invalid("topics: give either topics or topic-pattern");
        }
        for (String topic : topics) {
            if (!TOPIC.matcher(topic).matches()) {
                throw invalid("topics '%s': give a topic's name, or use topic-pattern".formatted(topic));
            }
        }
        if (groupId != null && groupId.isBlank()) {
            throw invalid("group-id, which is empty: give one, or leave it out");
        }
        try {
            ChangeMode.parse(op, envelope);
        } catch (IllegalArgumentException e) {
            throw invalid("op or envelope. " + e.getMessage());
        }
        if (envelope != null && format == ValueFormat.PROTOBUF) {
            throw invalid(
                    "envelope beside format protobuf, which sends a null as 0 or as empty text: use Connect's JSON or Avro converter");
        }
        if (table == null) {
            throw invalid("table, which is missing: give it as namespace.table");
        }
        try {
            Optional.ofNullable(routeBy).ifPresent(field -> FieldRule.parse(field, ChangeMode.parse(op, envelope)));
        } catch (IllegalArgumentException e) {
            throw invalid(String.valueOf(e.getMessage()));
        }
        table = table.strip();
        requireSound(table, topicPattern == null ? 0 : topicPattern.matcher("").groupCount());
    }

    ChangeMode mode() {
        return ChangeMode.parse(op, envelope);
    }

    /** The topics' names, or else the pattern. */
    List<String> labels() {
        return topicPattern == null ? topics : List.of(topicPattern.pattern());
    }

    /**
     * The table of one of this route's topics.
     *
     * @throws TableName.InvalidException if the topic's name makes one that may not be written to
     */
    TableName tableOf(String topic) {
        return TableName.parse(fill(table, name -> partOf(topic, name).replace('.', '_')))
                .requireWritable();
    }

    /** Whether this route reads the topic, into a table that passes the test. */
    boolean mayTake(String topic, Predicate<TableName> test) {
        try {
            return reads(topic) && test.test(tableOf(topic));
        } catch (TableName.InvalidException e) {
            return false;
        }
    }

    /** Whether records of this topic may land in this table, which may be one that {@code route-by} picks. */
    boolean mayFeed(String topic, TableName name) {
        return mayTake(topic, base -> base.equals(name) || (routeBy != null && TableFeed.mayBeRouted(name, base)));
    }

    /**
     * A group that only those routes have which take each topic to the same table of the same catalog. A group gives each
     * partition to one member, so a member with another table would keep that partition from this one.
     */
    String defaultGroup(String catalogIdentity) {
        boolean usesGroups = table.replace("{topic}", "").contains("{");
        String destination = String.join("\n", catalogIdentity, table, usesGroups ? String.valueOf(topicPattern) : "");
        return "firn.%s.%s"
                .formatted(
                        table.replaceAll("[^\\w.-]", ""),
                        UUID.nameUUIDFromBytes(destination.getBytes(UTF_8))
                                .toString()
                                .substring(0, 13));
    }

    /** The table that one of the {@link #labels} is shown with. A pattern's keeps its placeholders. */
    String tableOfLabel(String label) {
        return topicPattern == null ? fill(table, name -> label.replace('.', '_')) : table;
    }

    Optional<FieldRule> routeRule() {
        return Optional.ofNullable(routeBy).map(field -> FieldRule.parse(field, mode()));
    }

    /** Whether a record's value may lead to the other route's table, which has only one set of offsets for a topic. */
    boolean mayRouteInto(KafkaRoute other) {
        if (routeBy == null) {
            return false;
        }
        List<String> shared = namedTopicsSharedWith(other);
        return shared.isEmpty()
                ? mayShareTopicWith(other) && other.table.startsWith(table + "_")
                : shared.stream()
                        .anyMatch(topic -> other.tableOf(topic).toString().startsWith(tableOf(topic) + "_"));
    }

    boolean mayShareTopicWith(KafkaRoute other) {
        return (topicPattern != null && other.topicPattern != null)
                || !namedTopicsSharedWith(other).isEmpty();
    }

    List<String> namedTopicsSharedWith(KafkaRoute other) {
        return Stream.concat(topics.stream(), other.topics.stream())
                .filter(topic -> reads(topic) && other.reads(topic))
                .toList();
    }

    private boolean reads(String topic) {
        return topicPattern == null
                ? topics.contains(topic)
                : topicPattern.matcher(topic).matches();
    }

    private String partOf(String topic, String placeholder) {
        if (topicPattern == null || placeholder.equals("topic")) {
            return topic;
        }
        Matcher match = topicPattern.matcher(topic);
        return Objects.toString(match.matches() ? match.group(Integer.parseInt(placeholder)) : null, "");
    }

    private static void requireSound(String table, int groups) {
        String sample = fill(table, name -> name.equals("topic") || Integer.parseInt(name) <= groups ? "x" : "{");
        if (sample.chars().anyMatch(c -> "{}$".indexOf(c) >= 0)) {
            throw invalid(
                    "table '%s': use only {topic}, and {1} to {9} for groups that topic-pattern has".formatted(table));
        }
        try {
            TableName.parse(sample).requireWritable();
        } catch (TableName.InvalidException e) {
            throw invalid("table '%s'. %s".formatted(table, e.getMessage()));
        }
    }

    private static String fill(String template, UnaryOperator<String> values) {
        return PLACEHOLDER
                .matcher(template)
                .replaceAll(match -> Matcher.quoteReplacement(values.apply(match.group(1))));
    }

    private static IllegalArgumentException invalid(String settingAndHint) {
        return new IllegalArgumentException("Invalid firn.kafka.routes[]." + settingAndHint);
    }
}
