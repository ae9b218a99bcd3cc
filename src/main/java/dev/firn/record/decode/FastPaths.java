package dev.firn.record.decode;

import dev.firn.record.format.RecordReader;
import dev.firn.record.format.csv.CsvFastPath;
import dev.firn.record.format.csv.CsvRecordReader;
import dev.firn.record.format.json.JsonFastPath;
import dev.firn.record.format.json.JsonRecordReader;
import dev.firn.record.tape.Tape;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The ways by which a record can skip the tape.
 *
 * @param json null if the table's transform reads whole records
 * @param csv null if the batch has any transform
 */
record FastPaths(@Nullable JsonFastPath json, @Nullable CsvFastPath csv) {
    static final FastPaths NONE = new FastPaths(null, null);

    /** The paths for a message whose source adds these fields to each record. */
    FastPaths adding(@Nullable Consumer<Tape> fields) {
        if (json != null) {
            json.setExtraFields(fields);
        }
        return fields == null ? this : new FastPaths(json, null);
    }

    /** Stores the current record, which then needs no parsing, or returns false. */
    boolean store(RecordReader records) {
        if (records instanceof JsonRecordReader reader) {
            return json != null && reader.store(json);
        }
        return csv != null && records instanceof CsvRecordReader reader && reader.store(csv);
    }
}
