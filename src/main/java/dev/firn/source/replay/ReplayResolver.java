package dev.firn.source.replay;

import dev.firn.ingest.batch.MessageArena;

/** Lets a source try again to find out how messages are read that it could not read when they came. */
public interface ReplayResolver {
    /**
     * Gives a format to those of these replayed letters and their keys that it can read now, and leaves the others unreadable.
     *
     * @throws RuntimeException if it cannot tell now, which ends the replay
     */
    void resolveUnreadable(MessageArena letters);
}
