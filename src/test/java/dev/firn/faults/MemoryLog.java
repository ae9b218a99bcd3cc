package dev.firn.faults;

import dev.firn.record.format.ChangeMode;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A log of JSON messages in partitions, which all processes of a schedule read. */
final class MemoryLog {
    record Message(String json, ChangeMode mode) {}

    private final List<List<Message>> partitions = Stream.<List<Message>>generate(ArrayList::new)
            .limit(Schedule.PARTITIONS)
            .toList();

    void add(int partition, String json) {
        add(partition, json, ChangeMode.DEFAULT);
    }

    void add(int partition, String json, ChangeMode mode) {
        partitions.get(partition).add(new Message(json, mode));
    }

    Message get(int partition, int offset) {
        return partitions.get(partition).get(offset);
    }

    int end(int partition) {
        return partitions.get(partition).size();
    }

    /** The messages before an offset, which may be -1 for none. */
    List<String> before(int partition, long offset) {
        return partitions.get(partition).stream()
                .limit(Math.max(0, offset))
                .map(Message::json)
                .toList();
    }
}
