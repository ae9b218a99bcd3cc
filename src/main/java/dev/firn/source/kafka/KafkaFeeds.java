package dev.firn.source.kafka;

import dev.firn.model.table.TableFeed;
import dev.firn.model.table.TableName;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;

/** Tells which tables the Kafka routes feed. */
record KafkaFeeds(List<KafkaRoute> routes, Map<String, Object> clientSettings) implements TableFeed {
    @Override
    public Optional<String> routeInto(TableName name, TableMetadata table) {
        return routes.stream()
                .flatMap(route -> Stream.concat(
                        route.topics().stream().filter(topic -> route.mayTake(topic, name::equals)),
                        topicsRead(route, name, table)))
                .map(topic -> "the route from Kafka topic " + topic)
                .findFirst();
    }

    /** A pattern no longer feeds the table of a topic that is deleted. */
    private Stream<String> topicsRead(KafkaRoute route, TableName name, TableMetadata table) {
        return SourceOffsets.all(table).stream()
                .map(SourceOffsets.PartitionOffset::source)
                .distinct()
                .filter(source -> source.kind().equals(RouteContext.SOURCE))
                .filter(source -> route.mayFeed(source.name(), name))
                .filter(source -> route.topicPattern() == null || mayExist(source))
                .map(SourceId::name);
    }

    private boolean mayExist(SourceId topic) {
        try (TopicAdmin admin = TopicAdmin.connect(clientSettings)) {
            return admin.mayExist(topic.name()).join();
        }
    }
}
