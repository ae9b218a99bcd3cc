package dev.firn.source.kafka;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Origin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.schema.ColumnDefinition;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.tape.Tape;
import dev.firn.table.dedup.SourceId;
import java.util.List;
import java.util.Optional;

/**
 * A Kafka topic.
 *
 * @param metadataColumns whether each row gets the {@link KafkaMetadataColumns}
 */
public record TopicOrigin(SourceId topic, boolean metadataColumns) implements Origin {
    static final String TYPE = "kafka";

    @Override
    public String type() {
        return TYPE;
    }

    @Override
    public String describe(SourceBatch batch, int message, int record) {
        MessageArena messages = batch.messages();
        return "kafka topic %s, partition %d, offset %d, record %d"
                .formatted(topic.name(), messages.partition(message), messages.offset(message), record);
    }

    @Override
    public SourcePosition position(SourceBatch batch, int message) {
        MessageArena messages = batch.messages();
        return SourcePosition.ofMessage(
                messages.timestamp(message), messages.partition(message), messages.offset(message));
    }

    @Override
    public List<ColumnDefinition> columns() {
        return metadataColumns ? KafkaMetadataColumns.ALL : List.of();
    }

    @Override
    public Optional<String> messageKeyColumn() {
        return metadataColumns ? Optional.of(KafkaMetadataColumns.KEY) : Optional.empty();
    }

    @Override
    public void addColumnValues(Tape tape, SourceBatch batch, int message) {
        KafkaMetadataColumns.addTo(tape, topic.name(), batch.messages(), message);
    }

    @Override
    public String explainUnorderedTruncate(SourceBatch batch, int message) {
        int partition = batch.messages().partition(message);
        long offset = batch.messages().offset(message);
        return """
                Cannot apply the truncate at offset %d of partition %d, as topic %s has several partitions and nothing says \
                which of their changes came before it: empty the table with POST /v1/tables/%s/resync and take a new \
                snapshot of the source, or keep its rows. Then go on with PUT /v1/tables/%s/positions and \
                {"topic": "%s", "topicId": "%s", "offsets": {"%d": %d}}""".formatted(
                        offset,
                        partition,
                        topic.name(),
                        batch.table(),
                        batch.table(),
                        topic.name(),
                        topic.id(),
                        partition,
                        offset + 1);
    }
}
