package dev.firn.decode;

import dev.firn.convert.EvolvedSchema;
import dev.firn.format.BadRecord;
import dev.firn.vector.ColumnBatch;
import java.util.List;
import java.util.Set;

/**
 * What became of some messages. Each record of a well-formed message is either a row or a bad record.
 *
 * @param batch the rows, in the order sent. Its schema is the very object that the target holds, unless columns were
 *     added or promoted: then it is the evolved schema, whose new ids are above the target's last column id
 * @param badRecords in the order sent
 * @param accepted the number of rows that each message gave
 * @param evolved the batch's schema, with what is new in it
 * @param rescued how many rows have a rescued value
 * @param wantDouble the field ids of the integer columns whose rescued fractions would fit if they were doubles
 * @param warnings about values; those about new columns are with the evolved schema
 */
@SuppressWarnings("ArrayRecordComponent") // Results are never compared.
public record DecodeResult(
        ColumnBatch batch,
        List<BadRecord> badRecords,
        int[] accepted,
        List<MalformedMessage> malformed,
        EvolvedSchema evolved,
        int rescued,
        Set<Integer> wantDouble,
        List<String> warnings) {}
