package dev.firn.decode;

import dev.firn.format.BadRecord;
import dev.firn.vector.ColumnBatch;
import java.util.List;

/**
 * What became of some messages. Each record of a well-formed message is either a row or a bad record.
 *
 * @param batch the rows, in the order sent. Its schema is the very object that the target holds, unless columns were
 *     added: then it is the evolved schema, whose new ids are above the target's last column id
 * @param badRecords in the order sent
 * @param accepted the number of rows that each message gave
 */
@SuppressWarnings("ArrayRecordComponent") // Results are never compared.
public record DecodeResult(
        ColumnBatch batch, List<BadRecord> badRecords, int[] accepted, List<MalformedMessage> malformed) {}
