package dev.firn.record.format;

/** A reader of text, which knows where each record stands. */
public interface TextRecordReader extends RecordReader {
    /** The index at which the current record begins in its message's array. */
    int start();
}
