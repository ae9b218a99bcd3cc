package dev.firn.source.routing;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.RecordSplitter;
import dev.firn.record.decode.SelectedRecords;
import dev.firn.record.decode.TransformingSplitter;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.CsvContext;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.transform.TableTransform;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;

/**
 * Splits one batch by a {@link FieldRule}. A record that names no table stays with the base.
 *
 * <p>A delete that lacks the field goes to the table that its message key names. If the key names none either, it goes to the
 * base and to every table that the source has fed, as any of them may hold its row. If the source does not keep track of those
 * tables, the delete is refused.
 */
public final class BatchSplitter {
    /** What one part takes of the heap on its way, beside its messages and rows. */
    public static final int PART_BYTES = 2048;

    private static final int MAX_CACHED_VALUES = 1024;

    /** One table's messages, in order. */
    private final class Part {
        private int[] messages = new int[16];
        private int size;
        private final Map<Integer, SelectedRecords> selections = new HashMap<>();

        void add(int message, @Nullable SelectedRecords selection) {
            if (size == messages.length) {
                messages = Arrays.copyOf(messages, 2 * size);
            }
            if (selection != null) {
                memory.grow(SelectedRecords.OVERHEAD_BYTES + MessageArena.MESSAGE_OVERHEAD_BYTES);
                selections.put(size, selection);
            }
            messages[size++] = message;
        }

        SourceBatch toBatch(TableName table) {
            return batch.select(table, Arrays.copyOf(messages, size), selections);
        }
    }

    private final SourceBatch batch;
    private final FieldPath field;
    private final @Nullable Set<TableName> fedTables;
    private final Reservation memory;
    private final Map<TableName, Part> parts = new HashMap<>();
    private final Map<@Nullable String, Part> partsByValue = new HashMap<>();

    private BatchSplitter(SourceBatch batch, FieldPath field, @Nullable Set<TableName> fedTables, Reservation memory) {
        this.fedTables = fedTables;
        this.batch = batch;
        this.field = field;
        this.memory = memory;
    }

    /** As {@link RoutingRule#split}. */
    static SortedMap<TableName, SourceBatch> split(
            SourceBatch batch,
            TargetTable base,
            FieldPath field,
            @Nullable Set<TableName> fedTables,
            BatchDecoder decoder,
            Reservation memory) {
        BatchSplitter splitter = new BatchSplitter(batch, field, fedTables, memory);
        // A rejected message is charged nothing, so that it gets through whatever the budget's size.
        memory.grow((long) MessageArena.MESSAGE_OVERHEAD_BYTES
                * (batch.size() - batch.messages().rejections().size()));
        TableTransform transform = decoder.transformOf(base);
        if (transform.dependsOnTime(field.toString())) {
            throw new ValidationException(
                    "Cannot route by %s, which is computed from now, as a record that is read again would get another table: route by another field",
                    field);
        }
        try (TransformingSplitter<Part> transformed = transform.onlyIgnores()
                        ? null
                        : decoder.splitter(base, batch, field, splitter::partOf, memory);
                RecordSplitter<Part> records = decoder.splitter(field, splitter::partOf, memory);
                RecordSplitter<Part> connectKeys =
                        decoder.splitter(FieldPath.parse("payload." + field).orElse(field), splitter::partOf, memory)) {
            List<RecordSplitter<Part>> keys = List.of(records, connectKeys);
            for (int message = 0; message < batch.size(); message++) {
                splitter.add(message, transformed, records, keys);
            }
        }
        SortedMap<TableName, SourceBatch> batches = new TreeMap<>();
        splitter.parts.forEach((table, part) -> {
            if (part.size > 0) {
                batches.put(table, part.toBatch(table));
            }
        });
        return batches;
    }

    private void add(
            int message,
            @Nullable TransformingSplitter<Part> transformed,
            RecordSplitter<Part> records,
            List<RecordSplitter<Part>> keys) {
        MessageArena messages = batch.messages();
        if (!messages.rejections().isEmpty() && messages.rejections().containsKey(message)) {
            addRejected(message, transformed, records);
            return;
        }
        if (messages.isTombstone(message) && transformed == null) {
            addDelete(message, partOfKey(batch.messageKey(message), keys), null);
            return;
        }
        Payload payload = messages.payload(message);
        try {
            if (lacksHeader(payload)) {
                throw new MalformedInputException(
                        "Cannot use route-by on CSV with header=absent, whose cells have no names yet: send a header");
            }
            if (transformed != null) {
                add(message, transformed.split(message));
                return;
            }
            Part common = records.commonGroup(payload);
            boolean deletes = batch.mode(message).operation() == ChangeMode.Operation.DELETE;
            if (deletes && (common == null || common.equals(partOf(null))) && records.anyLacksField(payload)) {
                if (common == null || fedTables == null) {
                    refuseDelete(message);
                } else {
                    addDelete(message, partOfKey(batch.messageKey(message), keys), null);
                }
            } else if (common != null) {
                common.add(message, null);
            } else {
                records.split(payload).forEach((part, selection) -> part.add(message, selection));
            }
        } catch (MalformedInputException e) {
            if (batch.errorPolicy() != ErrorPolicy.DEAD_LETTER) {
                throw new BatchRejectedException(BatchRejectedException.Cause.MALFORMED, e.reason());
            }
            partOf(null).add(message, null);
        }
    }

    private void add(int message, TransformingSplitter.Split<Part> split) {
        boolean isTombstone = batch.messages().isTombstone(message);
        Map<Part, SelectedRecords> groups = split.groups();
        if (isTombstone && (groups.isEmpty() || split.anyLacksField())) {
            addDelete(message, null, groups.get(partOf(null)));
        } else if (groups.isEmpty()) {
            partOf(null).add(message, new SelectedRecords());
        } else if (!split.anyLacksField() || batch.mode(message).operation() != ChangeMode.Operation.DELETE) {
            groups.forEach((part, selection) -> part.add(message, selection));
        } else if (groups.size() > 1 || fedTables == null) {
            refuseDelete(message);
        } else {
            addDelete(message, null, groups.get(partOf(null)));
        }
    }

    /**
     * A message that is too large is a dead letter of the base. But if its records are for several tables, some of those may
     * have theirs already. Each record is then a dead letter of its own table, unless that table is left out.
     */
    private void addRejected(
            int message, @Nullable TransformingSplitter<Part> transformed, RecordSplitter<Part> records) {
        Payload payload = batch.payload(message);
        Map<Part, SelectedRecords> selections;
        try {
            if (lacksHeader(payload)) {
                selections = Map.of();
            } else if (transformed != null) {
                selections = transformed.split(message).groups();
            } else {
                selections = records.commonGroup(payload) != null ? Map.of() : records.split(payload);
            }
        } catch (MalformedInputException | TooLargeException neverSplit) {
            selections = Map.of();
        }
        selections.forEach((part, selection) -> part.add(message, selection));
        if (selections.isEmpty()) {
            partOf(null).add(message, null);
        }
    }

    private static boolean lacksHeader(Payload payload) {
        return (payload.format() == InputFormat.CSV || payload.format() == InputFormat.TSV)
                && payload.context() != null
                && CsvContext.of(payload).header() == CsvContext.Header.ABSENT;
    }

    /** Applied to the base alone, the delete would be reported as done while its row stays in another table. */
    private void refuseDelete(int message) {
        String reason =
                "Cannot tell from which table to delete, as a record lacks %s, so none was applied: send that field, as \"\" for a row of %s itself"
                        .formatted(field, batch.table());
        if (batch.errorPolicy() != ErrorPolicy.DEAD_LETTER) {
            throw new BatchRejectedException(BatchRejectedException.Cause.MALFORMED, reason);
        }
        batch.messages().setFormat(message, InputFormat.UNREADABLE, reason, 0);
        partOf(null).add(message, null);
    }

    /** {@code named} is the part that the message's key names, if any. */
    private void addDelete(int message, @Nullable Part named, @Nullable SelectedRecords selection) {
        Part own = partOf(null);
        Set<TableName> fed = Objects.requireNonNullElse(fedTables, Set.of());
        fed.forEach(this::partFor);
        parts.forEach((table, part) -> {
            boolean mayHoldRow = part.equals(own) || part.size > 0 || fed.contains(table);
            if (mayHoldRow && (named == null || named.equals(part))) {
                // Each further table's part needs an entry for the message and one for its key.
                memory.grow(part.equals(named == null ? own : named) ? 0 : 2L * MessageArena.MESSAGE_OVERHEAD_BYTES);
                part.add(message, selection);
            }
        });
    }

    /**
     * Null if the key lacks the field. That may be at the top of the key, or under {@code payload} if Kafka Connect has put a
     * schema beside it.
     */
    private @Nullable Part partOfKey(@Nullable Payload key, List<RecordSplitter<Part>> keys) {
        try {
            for (int index = 0; key != null && index < keys.size(); index++) {
                Part part = keys.get(index).commonGroup(key);
                if (part != null && keys.get(index).anyHasField(key)) {
                    return part;
                }
            }
            return null;
        } catch (MalformedInputException e) {
            return null;
        }
    }

    private Part partFor(TableName table) {
        return parts.computeIfAbsent(table, absent -> {
            memory.grow(PART_BYTES);
            return new Part();
        });
    }

    private Part partOf(@Nullable String value) {
        Part part = partsByValue.get(value);
        if (part == null) {
            part = partFor(RoutedNames.of(batch.table(), value));
            if (partsByValue.size() < MAX_CACHED_VALUES) {
                partsByValue.put(value, part);
            }
        }
        return part;
    }
}
