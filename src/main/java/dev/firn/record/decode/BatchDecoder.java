package dev.firn.record.decode;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.IgnoredNames;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.Tape;
import dev.firn.record.transform.TableTransform;
import dev.firn.record.transform.TransformCompiler;
import dev.firn.record.transform.TransformSettings;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.stereotype.Component;

/** Turns messages into rows. Each value is stored exactly, or its record is a bad record. Thread-safe; does no I/O. */
@Component
public final class BatchDecoder {
    private static final int CACHED_FIELDS = 50_000;

    private final Limits limits;
    private final TransformCompiler transforms;
    private final RecordReaders readers;
    private final SchemaMemory schemaMemory = new SchemaMemory();
    private final LoadingCache<Schema, CompiledSchema> compiledSchemas = Caffeine.newBuilder()
            .weakKeys()
            .softValues()
            .maximumWeight(CACHED_FIELDS)
            .<Schema, CompiledSchema>weigher((schema, compiled) -> compiled.size())
            .executor(Runnable::run)
            .build(CompiledSchema::new);

    /** A decoder whose tables cannot hash. */
    public BatchDecoder(Limits limits) {
        this(limits, new TransformCompiler(TransformSettings.NONE));
    }

    @Autowired
    public BatchDecoder(Limits limits, TransformCompiler transforms) {
        this.limits = limits;
        this.transforms = transforms;
        this.readers = new RecordReaders(limits);
    }

    /**
     * Decodes messages into one batch, inferring new columns over all of them.
     *
     * @param skipped the indexes of the messages to leave out
     * @param refused the records that are bad whatever they hold, with the reasons
     * @param memory is left charged with the result alone, or with nothing more if this throws. Until it is closed, it
     *     also holds the table's {@link SchemaMemory}. No other thread may use it meanwhile
     * @throws dev.firn.runtime.memory.TooLargeException if the result or the work for it is past a limit
     * @throws dev.firn.runtime.memory.BudgetFullException if the memory for it is not free now
     * @throws UnorderedTruncateException if the messages hold one
     * @throws org.apache.iceberg.exceptions.ValidationException if the table's properties do not fit its columns
     */
    public DecodeResult decode(
            TargetTable target,
            Messages messages,
            BitSet skipped,
            Map<RecordPlace, String> refused,
            Reservation memory) {
        // Firn's declarations refuse to ignore a field that the table needs, but another engine can set the property.
        new IgnoredNames(target.properties()).requireNoneNeededBy(target.schema());
        long before = memory.bytes();
        try {
            schemaMemory.charge(target.table(), target.schema(), memory);
            DecodeResult result = new InferenceLoop(
                            target, transformOf(target), messages, skipped, refused, readers, limits, memory)
                    .run(compiledSchemas.get(target.schema()));
            schemaMemory.charge(target.table(), result.batch().schema(), memory);
            return result;
        } catch (RuntimeException e) {
            memory.shrinkTo(before);
            throw e;
        }
    }

    /**
     * Like {@link #decode}, but never adds or changes a column. The rows lack the values that would need such a change,
     * so they are fit only for a trial and must not be stored.
     */
    public DecodeResult decodeForTrial(
            TargetTable target,
            Messages messages,
            BitSet skipped,
            Map<RecordPlace, String> refused,
            Reservation memory) {
        return new InferenceLoop(target, transformOf(target), messages, skipped, refused, readers, limits, memory)
                .firstPass(compiledSchemas.get(target.schema()));
    }

    /** Applies this table's masks to records' own bytes. */
    public RecordRedactor redactor(TargetTable target, Reservation memory) {
        return new RecordRedactor(readers, target, transformOf(target), limits, memory);
    }

    /** Groups records by what {@code groups} makes of a field's value, which is null if a record has none. */
    public <G> RecordSplitter<G> splitter(FieldPath field, Function<@Nullable String, G> groups, Reservation memory) {
        return new RecordSplitter<>(readers, field, groups, memory);
    }

    /** The same for records that get the transform of their router's base first. */
    public <G> TransformingSplitter<G> splitter(
            TargetTable base,
            Messages messages,
            FieldPath field,
            Function<@Nullable String, G> groups,
            Reservation memory) {
        // Each table has its own ignored fields, and the one that routes a record is often among them.
        Map<String, String> steps = new HashMap<>(base.properties());
        steps.remove(FirnTableProperties.IGNORE_FIELDS);
        Tape tape = new Tape(memory);
        return new TransformingSplitter<>(
                messages,
                new RowReader(readers, base, transforms.of(steps), messages, tape, limits, memory),
                tape,
                field,
                groups,
                memory);
    }

    /** As {@link TransformCompiler#of}. */
    public TableTransform transformOf(TargetTable target) {
        return transforms.of(target.properties());
    }

    /**
     * The key columns that the change events' message keys suggest, taken from the first usable key. The result is
     * absent if no event that changes a row has a message key, and an empty list if none of those keys has fields.
     */
    public Optional<List<ColumnDefinition>> keyColumns(
            TargetTable target, Messages messages, BitSet skipped, Reservation memory) {
        try (Tape tape = new Tape(memory);
                RowReader reader =
                        new RowReader(readers, target, transformOf(target), messages, tape, limits, memory)) {
            return new KeyFinder(messages, reader, tape, memory).find(skipped);
        }
    }
}
