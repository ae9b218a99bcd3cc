package dev.firn.source.kafka;

/** A topic's name has gone to a new topic. The consumer may hold records of either, so it must be replaced too. */
final class TopicReplacedException extends RuntimeException {
    TopicReplacedException(String topic) {
        super("Topic " + topic + " was deleted and created again, and is read as a new source");
    }
}
