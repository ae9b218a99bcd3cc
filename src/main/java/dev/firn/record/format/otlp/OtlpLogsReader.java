package dev.firn.record.format.otlp;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.firn.record.format.BoundedBuffer;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.protobuf.WireFields;
import dev.firn.record.format.protobuf.WireMessage;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads the log records of an {@code ExportLogsServiceRequest}. Each row repeats its resource and scope, so those count
 * towards the decoded size limit once for each record. A bad record is kept as a request that holds only that record.
 */
public final class OtlpLogsReader implements RecordReader {
    private static final int RESOURCE_LOGS = 1;
    // Field numbers in both ResourceLogs and ScopeLogs: the resource or scope, its list of members, and its schema URL.
    private static final int SHARED = 1;
    private static final int MEMBERS = 2;
    static final int SCHEMA_URL = 3;
    // The most that a field's tag and length take.
    private static final int FIELD_BYTES = 6;

    /** A message whose members are read one by one, with the part that they share. */
    private static final class Level {
        final WireMessage message;
        final WireMessage shared;
        final int end;
        int next;
        final int schemaUrl;
        long sharedBytes;

        Level(WireMessage message, int number, boolean hasShared) {
            this.message = message;

            this.next = message.start(number);
            this.end = message.end(number);
            int sharedStart = message.start(SHARED);
            int sharedEnd = hasShared ? message.end(SHARED) : sharedStart;
            this.shared = message.merged(sharedStart, sharedEnd);
            for (int position = sharedStart; position < sharedEnd; position++) {
                sharedBytes += FIELD_BYTES + message.to(position) - message.from(position);
            }
            this.schemaUrl = hasShared ? message.last(SCHEMA_URL) : -1;
            sharedBytes += schemaUrl < 0 ? 0 : FIELD_BYTES + message.to(schemaUrl) - message.from(schemaUrl);
        }
    }

    private final Payload message;
    private final LogRecordTokenizer tokenizer;
    private final WireFields fields;
    // The request, a ResourceLogs in it, and a ScopeLogs in that.
    private final List<Level> levels = new ArrayList<>();
    private long allowedBytes;
    private int rawLength;
    private boolean hasUnknownField;

    public OtlpLogsReader(Payload message, Tape tape, Limits limits, ScopedReservation memory) {
        this.message = message;
        this.tokenizer = new LogRecordTokenizer(tape, limits.depth());
        this.fields = new WireFields(message.array(), memory);
        this.allowedBytes = limits.decodedSize().toBytes();
    }

    @Override
    public boolean next() {
        try {
            if (!findRecord()) {
                if (hasUnknownField && rawLength == 0) {
                    throw new MalformedInputException("it has unknown fields and no log record");
                }
                return false;
            }
            Level resource = levels.get(1);
            Level scope = levels.get(2);
            int position = scope.next++;
            long length = resource.sharedBytes
                    + scope.sharedBytes
                    + 3L * FIELD_BYTES
                    + scope.message.to(position)
                    - scope.message.from(position);
            allowedBytes -= length;

            if (allowedBytes < 0) {
                throw BoundedBuffer.tooLarge();
            }
            rawLength = (int) length;
            try (WireMessage record = scope.message.messageAt(position)) {
                tokenizer.add(part -> switch (part) {
                    case RESOURCE_LOGS -> resource.message;
                    case RESOURCE -> resource.shared;
                    case SCOPE_LOGS -> scope.message;
                    case SCOPE -> scope.shared;
                    case RECORD -> record;
                });
            }
            return true;
        } catch (MalformedInputException e) {
            throw new MalformedInputException("Invalid OTLP request: " + e.reason()
                    + ". Send a whole ExportLogsServiceRequest, with the Content-Type that it has");
        }
    }

    private boolean findRecord() {
        if (levels.isEmpty()) {
            levels.add(new Level(fields.open(message.from(), message.to()), RESOURCE_LOGS, false));
        }
        while (true) {
            Level level = levels.get(levels.size() - 1);
            hasUnknownField |= level.message.end(levels.size() == 1 ? RESOURCE_LOGS : SCHEMA_URL) < level.message.end();
            if (level.next < level.end) {
                if (levels.size() == 3) {
                    return true;
                }
                levels.add(new Level(level.message.messageAt(level.next++), MEMBERS, true));
            } else if (levels.size() == 1) {
                return false;
            } else {
                levels.remove(levels.size() - 1).message.close();
            }
        }
    }

    @Override
    public int rawLength() {
        return rawLength;
    }

    @Override
    public Payload raw() {
        Level scope = levels.get(2);
        ByteString logs = contentAt(scope.message, scope.next - 1);
        for (Level level : List.of(scope, levels.get(1))) {
            ByteString shared = ByteString.EMPTY;
            for (int position = level.message.start(SHARED); position < level.message.end(SHARED); position++) {
                shared = shared.concat(contentAt(level.message, position));
            }
            logs = OtlpEncoding.field(SHARED, shared).concat(OtlpEncoding.field(MEMBERS, logs));
            if (level.schemaUrl >= 0) {
                logs = logs.concat(OtlpEncoding.field(SCHEMA_URL, contentAt(level.message, level.schemaUrl)));
            }
        }
        return new Payload(
                InputFormat.OTLP_LOGS,
                OtlpEncoding.field(RESOURCE_LOGS, logs).toByteArray(),
                null,
                message.extraFields());
    }

    private static ByteString contentAt(WireMessage message, int position) {
        return UnsafeByteOperations.unsafeWrap(
                message.array(), message.from(position), message.to(position) - message.from(position));
    }
}
