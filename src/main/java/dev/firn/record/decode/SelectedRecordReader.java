package dev.firn.record.decode;

import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.json.JsonFastPath;
import dev.firn.record.format.json.JsonRecordReader;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads selected records as if they were all that their message holds. */
final class SelectedRecordReader implements JsonRecordReader {
    private final SelectedRecords records;
    private final Function<Payload, RecordReader> opener;
    private final ScopedReservation buffers;
    private @Nullable RecordReader current;
    private int next;

    /** The opener charges {@code buffers}, which are given back after each record. */
    SelectedRecordReader(SelectedRecords records, Function<Payload, RecordReader> opener, ScopedReservation buffers) {
        this.records = records;
        this.opener = opener;
        this.buffers = buffers;
    }

    @Override
    public boolean next() {
        buffers.close();
        if (next == records.size()) {
            return false;
        }
        current = opener.apply(records.get(next++));
        if (!current.next()) {
            throw new IllegalStateException("Cannot read record " + records.number(next - 1) + " from its own bytes");
        }
        return true;
    }

    @Override
    public boolean store(JsonFastPath fastPath) {
        return current instanceof JsonRecordReader json && json.store(fastPath);
    }

    @Override
    public void parse() {
        current().parse();
    }

    @Override
    public int rawLength() {
        return current().rawLength();
    }

    @Override
    public Payload raw() {
        return current().raw();
    }

    private RecordReader current() {
        return Objects.requireNonNull(current);
    }
}
