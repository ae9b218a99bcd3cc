package dev.firn.record.format.otlp;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import dev.firn.record.format.BoundedBuffer;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.otlp.BoundedParser.Parsed;
import dev.firn.record.format.protobuf.WireFields;
import dev.firn.record.format.protobuf.WireMessage;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import io.opentelemetry.proto.metrics.v1.Metric;
import io.opentelemetry.proto.trace.v1.Span;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the log records, spans or data points of an export request. OpenTelemetry's generated classes parse one record
 * at a time, so a request is never held as objects, and a bad string spoils only the records that have it.
 *
 * <p>Each row repeats its resource, scope and metric, so those count towards the decoded size limit once for each record.
 * A bad record is kept as a request that holds only that record.
 */
public final class OtlpReader implements RecordReader {
    // The most that a field's tag and length take.
    private static final int FIELD_BYTES = 6;
    private static final int RESOURCE = 1;
    private static final int SCOPE = 2;
    private static final int METRIC = 3;
    private static final int METRIC_DATA = 4;

    /** A message whose members are read one by one. Its head is all its other fields, which the members share. */
    private final class OpenMessage {
        final WireMessage message;
        final ScopedReservation headMemory = new ScopedReservation(working);
        final byte[] headBytes;
        final Parsed head;
        final boolean isOneof;
        final int membersNumber;
        final @Nullable OtlpLevel member;
        final int end;
        int next;

        OpenMessage(OtlpLevel level, WireMessage message) {
            int[] numbers = level.members().keySet().stream()
                    .mapToInt(Integer::intValue)
                    .toArray();
            this.message = message;
            this.headBytes = message.encodeWithout(level.members()::containsKey, headMemory);
            this.head = parser.parse(level.type(), headBytes, 0, headBytes.length, headMemory);
            this.isOneof = numbers.length > 1;
            this.next = message.oneof(numbers);
            this.membersNumber = next < 0 ? 0 : message.numberAt(next);
            this.member = level.members().get(membersNumber);
            this.end = next < 0 ? next : message.end(membersNumber);
        }

        /** Opens the next member. The values of a oneof are parts of one message. */
        WireMessage openMember() {
            int start = next;
            next = isOneof ? end : start + 1;
            return message.merged(start, next);
        }
    }

    private final OtlpSignal signal;
    private final Payload request;
    private final Tape tape;
    private final OtlpRow row;
    private final BoundedParser parser;
    private final WireFields fields;
    private final Reservation working;
    // From the request down to the message that holds the last record.
    private final List<OpenMessage> path = new ArrayList<>();
    private final ScopedReservation recordMemory;
    private long allowedBytes;
    private int rawLength;
    private boolean hasUnknownField;

    public OtlpReader(OtlpSignal signal, Payload request, Tape tape, Limits limits, ScopedReservation memory) {
        this.signal = signal;
        this.request = request;
        this.tape = tape;
        this.row = new OtlpRow(tape, limits.depth());
        this.parser = new BoundedParser(limits.depth());
        this.fields = new WireFields(request.array(), memory);
        this.working = MemoryBudget.within(memory).reserve();
        this.recordMemory = new ScopedReservation(working);
        this.allowedBytes = limits.decodedSize().toBytes();
    }

    @Override
    public boolean next() {
        try {
            OtlpLevel record = findRecord();
            if (record != null) {
                read(record.type());
            } else if (hasUnknownField && rawLength == 0) {
                throw new MalformedInputException("it has unknown fields and no " + signal.recordName());
            }
            return record != null;
        } catch (MalformedInputException e) {
            throw new MalformedInputException(
                    "Invalid OTLP request: %s. Send a whole %s, with the Content-Type that it has"
                            .formatted(e.reason(), signal.requestName()));
        }
    }

    /** Moves along the path until its last message has a record to read, and returns that record's level. */
    private @Nullable OtlpLevel findRecord() {
        if (path.isEmpty()) {
            enter(OtlpLevel.requestOf(signal), fields.open(request.from(), request.to()));
        }
        while (true) {
            OpenMessage last = path.get(path.size() - 1);
            if (last.member != null && last.next < last.end) {
                if (last.member.members().isEmpty()) {
                    return last.member;
                }
                enter(last.member, last.openMember());
            } else if (path.size() == 1) {
                return null;
            } else {
                path.remove(path.size() - 1);
                last.message.close();
                last.headMemory.close();
            }
        }
    }

    private void enter(OtlpLevel level, WireMessage message) {
        OpenMessage open = new OpenMessage(level, message);
        hasUnknownField |= !open.head.message().getUnknownFields().isEmpty();
        path.add(open);
    }

    private void read(Message type) {
        OpenMessage holder = path.get(path.size() - 1);
        int from = holder.message.from(holder.next);
        int to = holder.message.to(holder.next++);
        long length = (long) to - from;
        String fault = null;
        for (OpenMessage open : path) {
            length += FIELD_BYTES + open.headBytes.length;
            fault = fault != null ? fault : open.head.fault();
        }
        allowedBytes -= length;
        if (allowedBytes < 0) {
            throw BoundedBuffer.tooLarge();
        }
        rawLength = (int) length;
        try (recordMemory) {
            Parsed record = parser.parse(type, request.array(), from, to, recordMemory);
            fault = fault != null ? fault : record.fault();
            if (fault == null) {
                row.write(() -> addColumns(record.message()));
            } else {
                tape.begin();
                tape.reject(fault);
            }
        }
    }

    private void addColumns(Message record) {
        ResourceLogs resource = (ResourceLogs) headAt(RESOURCE);
        ScopeLogs scope = (ScopeLogs) headAt(SCOPE);
        switch (signal) {
            case LOGS -> LogColumns.add(resource, scope, (LogRecord) record, row);
            case TRACES -> SpanColumns.add(resource, scope, (Span) record, row);
            case METRICS ->
                new MetricColumns(resource, scope, (Metric) headAt(METRIC), row).add(headAt(METRIC_DATA), record);
        }
    }

    private Message headAt(int level) {
        return path.get(level).head.message();
    }

    @Override
    public int rawLength() {
        return rawLength;
    }

    @Override
    public Payload raw() {
        OpenMessage holder = path.get(path.size() - 1);
        int from = holder.message.from(holder.next - 1);
        ByteString content =
                UnsafeByteOperations.unsafeWrap(request.array(), from, holder.message.to(holder.next - 1) - from);
        for (int level = path.size() - 1; level >= 0; level--) {
            OpenMessage open = path.get(level);
            content = UnsafeByteOperations.unsafeWrap(open.headBytes)
                    .concat(OtlpEncoding.field(open.membersNumber, content));
        }
        return new Payload(signal.format(), content.toByteArray(), null, request.extraFields());
    }
}
