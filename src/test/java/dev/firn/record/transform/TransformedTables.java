package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.apache.iceberg.data.Record;
import org.junit.jupiter.api.AfterEach;
import tools.jackson.databind.json.JsonMapper;

/** Tables with transforms. In the text of records, single quotes stand for double ones. */
abstract class TransformedTables extends TwoReplicas {
    static final Instant ARRIVAL = Instant.parse("2026-03-04T05:06:07Z");

    @AfterEach
    void memoryIsGivenBack() {
        await().until(() -> one.budget.usedBytes() == 0);
    }

    static String hash(String text) {
        return new HmacUtils(HmacAlgorithms.HMAC_SHA_256, Replica.HASH_KEY).hmacHex(text);
    }

    /** Each step is a name after {@code firn.transform.}, or a whole property, and its value. A null value removes it. */
    static Map<String, String> properties(String... steps) {
        Map<String, String> properties = new HashMap<>();
        for (int at = 0; at < steps.length; at += 2) {
            properties.put(steps[at].startsWith("firn.") ? steps[at] : "firn.transform." + steps[at], steps[at + 1]);
        }
        return properties;
    }

    void transform(String... steps) {
        declare(TABLE, "", steps);
    }

    /** {@code more} are further members of the declaration, each followed by a comma. */
    void declare(String table, String more, String... steps) {
        one.declare(
                table,
                "{" + more.replace('\'', '"') + "\"properties\":"
                        + JsonMapper.shared().writeValueAsString(properties(steps)) + "}");
    }

    SourceBatch batch(InputFormat format, ChangeMode mode, String body) {
        Payload payload = Payload.of(format, body.replace('\'', '"').getBytes(UTF_8));
        SourceBatch batch =
                new RequestOrigin("test").batch(NAME, ARRIVAL, payload, mode, null, ErrorPolicy.REJECT_MALFORMED);
        MessageHeaders headers = new MessageHeaders();
        headers.add("X-Agent", "ios");
        headers.add("Authorization", "Bearer open-sesame");
        batch.messages().setHeaders(0, headers);
        return batch;
    }

    IngestResult send(String... lines) {
        return send(batch(InputFormat.NDJSON, ChangeMode.DEFAULT, String.join("\n", lines)));
    }

    IngestResult send(ChangeMode.Operation operation, String... lines) {
        return send(batch(InputFormat.NDJSON, ChangeMode.of(operation), String.join("\n", lines)));
    }

    IngestResult send(SourceBatch batch) {
        return Replica.await(one.submit(batch, one.budget.reserve()));
    }

    /** The rows as text without their nulls, with columns and rows in the order of the alphabet. */
    List<String> rows(String table) {
        return two.rows(table).stream().map(TransformedTables::text).sorted().toList();
    }

    List<String> rows() {
        return rows(TABLE);
    }

    private static String text(Object value) {
        if (!(value instanceof Record record)) {
            return value.toString();
        }
        SortedMap<String, String> fields = new TreeMap<>();
        record.struct().fields().stream()
                .filter(field ->
                        record.getField(field.name()) != null && !field.name().equals("_pos"))
                .forEach(field -> fields.put(field.name(), text(record.getField(field.name()))));
        return fields.toString();
    }
}
