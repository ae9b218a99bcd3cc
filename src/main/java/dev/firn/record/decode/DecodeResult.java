package dev.firn.record.decode;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.format.BadRecord;
import dev.firn.record.inference.EvolvedSchema;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * What became of some messages. Each record of a well-formed message is a row, is bad or is filtered.
 *
 * @param batch the rows, in the order sent. Its schema is the very object that the target holds, unless columns were
 *     added or promoted: then it is the evolved schema, whose new ids are above the target's last column id
 * @param changes what the rows do, if the table is in upsert mode. A bad record may then have a row with its key
 * @param badRecords in the order sent
 * @param accepted how many of each message's records are neither bad nor filtered
 * @param filtered how many records the table's filter has dropped
 * @param evolved the batch's schema, with what is new in it
 * @param rescued how many rows have a rescued value
 * @param wantedTypes by field id, the types to which columns must be converted for values that were rescued or refused
 * @param sourceSchemas what change events say of their source table
 * @param warnings about values; those about new columns are with the evolved schema
 */
@SuppressWarnings("ArrayRecordComponent") // Results are never compared.
public record DecodeResult(
        ColumnBatch batch,
        @Nullable DecodedChanges changes,
        List<BadRecord> badRecords,
        int[] accepted,
        int filtered,
        List<MalformedMessage> malformed,
        EvolvedSchema evolved,
        int rescued,
        Map<Integer, Type> wantedTypes,
        List<SchemaRun> sourceSchemas,
        List<String> warnings) {}
