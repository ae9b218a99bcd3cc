package dev.firn.source.files;

import dev.firn.record.format.Lines;
import dev.firn.record.format.Payload;
import dev.firn.record.format.TextRecordReader;
import dev.firn.record.format.csv.CsvRecordReader;
import dev.firn.record.format.json.JsonReader;
import dev.firn.record.format.json.NdjsonReader;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.List;
import java.util.stream.IntStream;

/** Finds the line of each record of a piece. That takes a second reading, so it is done only for dead letters. */
final class RecordLines {
    private RecordLines() {}

    /** For each record, how many lines end between the piece's opening and the record's start. */
    static int[] of(Payload message, int openingBytes) {
        Payload text = message.detached();
        byte[] in = text.array();
        IntStream.Builder lines = IntStream.builder();
        try (Reservation memory = MemoryBudget.unlimited();
                Tape tape = new Tape(memory)) {
            // The depth only decides whether a record is bad, and not where it ends.
            TextRecordReader records = switch (text.format()) {
                case JSON -> new JsonReader(text, tape, Limits.MAX_DEPTH);
                case NDJSON -> new NdjsonReader(text, tape, Limits.MAX_DEPTH);
                default -> new CsvRecordReader(text, List.of(), name -> false, tape, new ScopedReservation(memory));
            };
            int line = 0;
            for (int lineEnd = Lines.end(in, openingBytes); records.next(); records.parse()) {
                for (; lineEnd < records.start(); line++) {
                    lineEnd = Lines.end(in, Lines.next(in, lineEnd));
                }
                lines.add(line);
            }
        }
        return lines.build().toArray();
    }
}
