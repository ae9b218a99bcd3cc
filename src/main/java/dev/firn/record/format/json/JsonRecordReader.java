package dev.firn.record.format.json;

import dev.firn.record.format.RecordReader;

/** A reader of JSON records, which can often store one without parsing it onto the tape. */
public interface JsonRecordReader extends RecordReader {
    /** Stores the current record, which then needs no {@link #parse}, or returns false. */
    boolean store(JsonFastPath fastPath);
}
