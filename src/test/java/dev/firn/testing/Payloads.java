package dev.firn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.decode.Messages;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Reservation;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Payloads as the messages of one batch. Each lies among other bytes, which no reader may take for its own. */
public record Payloads(List<Payload> payloads, long payloadBytes) implements Messages {
    private static final byte[] AROUND = "1\"}]}\n".getBytes(UTF_8);

    public Payloads(List<Payload> payloads) {
        this(payloads, payloads.stream().mapToLong(Payload::length).sum());
    }

    public static Payloads embedding(Payload... payloads) {
        return new Payloads(Stream.of(payloads).map(Payloads::embedded).toList());
    }

    public DecodeResult decode(BatchDecoder decoder, TargetTable target, Reservation memory) {
        return decoder.decode(target, this, new BitSet(), Map.of(), memory);
    }

    @Override
    public int size() {
        return payloads.size();
    }

    @Override
    public Payload payload(int message) {
        return payloads.get(message);
    }

    private static Payload embedded(Payload payload) {
        byte[] array = ByteBuffer.allocate(payload.length() + 2 * AROUND.length)
                .put(AROUND)
                .put(payload.bytes())
                .put(AROUND)
                .array();
        return new Payload(
                payload.format(),
                array,
                AROUND.length,
                AROUND.length + payload.length(),
                payload.context(),
                payload.extraFields());
    }
}
