package dev.firn.ingest.batch;

import dev.firn.model.vector.RowChanges;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.table.deadletter.DeadLetter;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Each message's operation, key and arrival: what it does to its table, beyond what its bytes say. */
public final class MessageChanges {
    // What one message with a mode of its own takes in these arrays.
    private static final int ENTRY_BYTES = 40;

    private final ChangeMode sourceMode;
    private final @Nullable MessageArena keys;
    private boolean ordered = true;
    // Indexed by message. They grow only when a message has a mode of its own, so they may be shorter than the arena.
    private @Nullable ChangeMode[] modes = {};
    private long[] arrivals = {};

    private MessageChanges(ChangeMode sourceMode, @Nullable MessageArena keys) {
        this.sourceMode = sourceMode;
        this.keys = keys;
    }

    /** For messages whose keys are not kept. The mode is that of the request or the route. */
    public static MessageChanges of(ChangeMode sourceMode) {
        return new MessageChanges(sourceMode, null);
    }

    /** For messages whose keys are kept. The caller adds one entry to {@link #keys} for each message. */
    public static MessageChanges withKeys(ChangeMode sourceMode) {
        return new MessageChanges(sourceMode, new MessageArena());
    }

    /** The message keys, as messages of the same indexes. Where there is no key, there is a tombstone. */
    public @Nullable MessageArena keys() {
        return keys;
    }

    /** Gives one message a mode other than its source's. */
    public void setMode(int message, ChangeMode mode) {
        reach(message);
        modes[message] = mode;
    }

    /** Says that the source keeps only the changes of each key in order, as a topic of several partitions does. */
    public void setUnordered() {
        ordered = false;
    }

    /** Makes the next message the replay of this letter. */
    public void addReplayed(DeadLetter letter) {
        MessageArena all = Objects.requireNonNull(keys);
        Payload key = letter.key();
        int message = key == null
                ? all.add(InputFormat.JSON, null, null, 0, 0, MessageArena.NO_TIMESTAMP)
                : all.add(key, null, MessageArena.NO_TIMESTAMP);
        setMode(message, letter.mode());
        arrivals[message] = letter.arrival() == 0 ? RowChanges.UNSTAMPED : letter.arrival();
    }

    public ChangeMode sourceMode() {
        return sourceMode;
    }

    ChangeMode mode(int message) {
        ChangeMode own = message < modes.length ? modes[message] : null;
        return own == null ? sourceMode : own;
    }

    @Nullable
    Payload key(int message) {
        return keys == null || keys.isTombstone(message) ? null : keys.payload(message);
    }

    long arrival(int message) {
        return message < arrivals.length ? arrivals[message] : RowChanges.NOT_REPLAYED;
    }

    boolean isOrdered() {
        return ordered;
    }

    void release() {
        modes = new ChangeMode[0];
        arrivals = new long[0];
        if (keys != null) {
            keys.release();
        }
    }

    long chargedBytes() {
        return (long) ENTRY_BYTES * modes.length + (keys == null ? 0 : keys.chargedBytes());
    }

    MessageChanges select(int[] messages) {
        MessageChanges selected = new MessageChanges(sourceMode, keys == null ? null : keys.select(messages));
        selected.ordered = ordered;
        for (int index = 0; index < messages.length && messages[index] < modes.length; index++) {
            selected.reach(index);
            selected.modes[index] = modes[messages[index]];
            selected.arrivals[index] = arrivals[messages[index]];
        }
        return selected;
    }

    private void reach(int message) {
        if (message >= modes.length) {
            modes = Arrays.copyOf(modes, message + message / 2 + 1);
            arrivals = Arrays.copyOf(arrivals, modes.length);
        }
    }
}
