package dev.firn.source.replay;

import dev.firn.ingest.batch.MessageArena;

/**
 * Gives a source a second chance at messages whose format it could not find out when they came, such as for lack of
 * their schema.
 */
public interface ReplayResolver {
    /**
     * Gives a format to those of these replayed letters and their keys that it can read now, and leaves the others unreadable.
     *
     * @throws RuntimeException if it cannot tell now, which ends the replay
     */
    void resolveUnreadable(MessageArena letters);
}
