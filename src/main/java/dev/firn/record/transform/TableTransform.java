package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.IgnoredNames;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.tape.FieldEditor;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.ValueHasher;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/** A table's transform and its ignored fields, checked and ready to be applied. Immutable. */
public final class TableTransform {
    private static final int MAX_EXPRESSIONS = 100;

    /** A column, and the expression that computes it. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Computed(String column, byte[] name, CelExpression expression) {}

    final FieldRules rules;
    final IgnoredNames ignored;
    final @Nullable CelExpression filter;
    final List<Computed> computed = new ArrayList<>();
    final boolean readsHeaders;

    /** Tells whether a routed record has had these very renames. */
    final String renamesDigest;

    private final @Nullable FieldPath unwrap;
    private final @Nullable String hashKey;
    private final boolean isEmpty;
    private final boolean onlyIgnores;

    /**
     * Compiles what {@link FieldRules#propertiesIn} gives.
     *
     * @throws InvalidDeclarationException if it cannot be applied
     */
    TableTransform(SortedMap<String, String> properties, TransformSettings settings) {
        this.rules = new FieldRules(properties);
        this.ignored = new IgnoredNames(properties);
        this.hashKey = settings.hashKey();
        this.isEmpty = properties.isEmpty();
        this.onlyIgnores = properties.keySet().stream().allMatch(FirnTableProperties.IGNORE_FIELDS::equals);
        if (rules.hashesAny() && hashKey == null) {
            throw CelExpression.invalid(
                    FirnTableProperties.HASH, "first give every replica the same secret as firn.transform.hash-key");
        }
        String array = properties.get(FirnTableProperties.UNWRAP);
        this.unwrap = array == null
                ? null
                : FieldPath.parse(array)
                        .orElseThrow(() -> CelExpression.invalid(
                                FirnTableProperties.UNWRAP, "name one field, with dots between nested names"));
        String condition = properties.get(FirnTableProperties.FILTER);
        this.filter = condition == null ? null : CelExpression.compile(FirnTableProperties.FILTER, condition);
        named(properties, FirnTableProperties.SET_PREFIX).forEach((column, text) -> {
            if (computed.size() == MAX_EXPRESSIONS) {
                throw CelExpression.invalid(
                        FirnTableProperties.SET_PREFIX + column,
                        "compute at most %d columns".formatted(MAX_EXPRESSIONS));
            }
            computed.add(new Computed(
                    column,
                    column.getBytes(UTF_8),
                    CelExpression.compile(FirnTableProperties.SET_PREFIX + column, text)));
        });
        this.readsHeaders =
                expressions().anyMatch(expression -> expression.reads().uses(Variable.HEADERS));
        this.renamesDigest = CelExpression.digestOf(
                named(properties, FirnTableProperties.RENAME_PREFIX).toString());
    }

    public FieldRules rules() {
        return rules;
    }

    /** Whether records go to their columns as they are. */
    public boolean isEmpty() {
        return isEmpty;
    }

    /** Whether it does no more than leave out ignored fields, so that a record's own bytes can be its dead letter. */
    public boolean onlyIgnores() {
        return onlyIgnores;
    }

    public Optional<FieldPath> unwrap() {
        return Optional.ofNullable(unwrap);
    }

    /** Whether an expression may read any field of a record, and not just those that it names. */
    public boolean readsWholeRecords() {
        return expressions().anyMatch(expression -> expression.reads().usesWhole(Variable.RECORD));
    }

    /** Whether the field that ends up with this dotted name may get another value each time that its record is read. */
    public boolean dependsOnTime(String field) {
        String sent = rules.sentNameOf(field.split("\\.", 2)[0]);
        return computed.stream()
                .filter(each -> ColumnNames.fold(each.column()).equals(sent)
                        || each.column().equalsIgnoreCase(field))
                .anyMatch(each -> each.expression().reads().uses(Variable.NOW));
    }

    /** An editor for one thread, which hashes and leaves out fields. */
    public FieldEditor newEditor(boolean renames, Reservation memory) {
        return new FieldEditor(
                rules, rules.hashesAny() ? new ValueHasher(Objects.requireNonNull(hashKey), memory) : null, renames);
    }

    /** Whether a masked column is computed from this field of the variable. */
    boolean masksWhatItReads(Variable variable, String field) {
        return computed.stream()
                .anyMatch(each ->
                        rules.masks(each.column()) && each.expression().reads().uses(variable, field));
    }

    /** The column that gets a top-level field's scalar as it is. Null if the field is masked, read or replaced. */
    @Nullable
    String plainColumnOf(String field) {
        return rules.masks(field)
                        || rules.computes(field)
                        || expressions().anyMatch(each -> each.reads().uses(Variable.RECORD, field))
                ? null
                : rules.columnNameOf(field);
    }

    private Stream<CelExpression> expressions() {
        return Stream.concat(Stream.ofNullable(filter), computed.stream().map(Computed::expression));
    }

    /** The properties with this prefix, by the names after it. */
    private static SortedMap<String, String> named(SortedMap<String, String> properties, String prefix) {
        SortedMap<String, String> named = new TreeMap<>(PropertyUtil.propertiesWithPrefix(properties, prefix));
        Set<String> folded = new HashSet<>();
        for (String name : named.keySet()) {
            if (name.isBlank() || !folded.add(ColumnNames.fold(name))) {
                throw CelExpression.invalid(
                        prefix + name, "end it with a name, which no other such property has in any case");
            }
        }
        return named;
    }
}
