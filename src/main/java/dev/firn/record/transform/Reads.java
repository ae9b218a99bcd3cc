package dev.firn.record.transform;

import dev.cel.common.ast.CelConstant;
import dev.cel.common.ast.CelExpr;
import dev.cel.common.navigation.CelNavigableExpr;
import dev.firn.model.schema.ColumnNames;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What an expression reads and does, as far as its text shows. */
final class Reads {
    private static final Set<String> CHEAP_FUNCTIONS = Set.of(
            "_==_",
            "_!=_",
            "_<_",
            "_<=_",
            "_>_",
            "_>=_",
            "_&&_",
            "_||_",
            "!_",
            "_?_:_",
            "_[_]",
            "@in",
            "_-_",
            "_*_",
            "_/_",
            "_%_",
            "-_",
            "size",
            "startsWith",
            "endsWith",
            "int",
            "double",
            "bool",
            "timestamp",
            "duration");
    // Their work or their result can be as large as the product of the sizes of two operands.
    private static final Set<String> MULTIPLYING_FUNCTIONS =
            Set.of("replace", "join", "indexOf", "lastIndexOf", "contains", "split", "matches");
    private static final Pattern LONG_PRECISION = Pattern.compile("%\\.\\d{4}");

    /** A variable, and the names that lead from it to a value. */
    record ValuePath(Variable variable, List<String> names) {}

    /** The folded names of the record's fields that stand beside a number or a boolean. */
    final Set<String> besideNumbers = new HashSet<>();
    /** By the id of an operand, the id of the earlier one by whose size its own is multiplied. */
    final Map<Long, Long> multipliers = new HashMap<>();

    /** By the id of an operand, that of the expression which takes it. */
    final Map<Long, Long> parents = new HashMap<>();

    /** The ids of the additions that may make a new list, unlike those by which a loop gathers its result. */
    final Set<Long> additions = new HashSet<>();

    // The folded names of each variable's fields that are read.
    private final Map<Variable, Set<String>> fields = new EnumMap<>(Variable.class);
    private final Set<Variable> readWhole = EnumSet.noneOf(Variable.class);
    private final Set<ValuePath> paths = new HashSet<>();
    private boolean isCheap = true;

    /** @throws IllegalArgumentException if the expression's cost could not be bounded */
    Reads(CelExpr expression) {
        visit(expression);
    }

    /** The path that the expression is, if it only picks a value. */
    static Optional<ValuePath> pathOf(CelExpr expression) {
        return switch (expression.getKind()) {
            case IDENT -> Variable.named(expression.ident().name()).map(variable -> new ValuePath(variable, List.of()));
            case SELECT ->
                expression.select().testOnly()
                        ? Optional.empty()
                        : extended(
                                expression.select().operand(),
                                expression.select().field());
            case CALL -> {
                List<CelExpr> arguments = expression.call().args();
                yield expression.call().function().equals("_[_]")
                                && isConstant(arguments.get(1), CelConstant.Kind.STRING_VALUE)
                        ? extended(arguments.get(0), arguments.get(1).constant().stringValue())
                        : Optional.empty();
            }
            default -> Optional.empty();
        };
    }

    boolean uses(Variable variable) {
        return readWhole.contains(variable) || fields.containsKey(variable);
    }

    Set<ValuePath> paths() {
        return paths;
    }

    boolean usesWhole(Variable variable) {
        return readWhole.contains(variable);
    }

    boolean uses(Variable variable, String field) {
        return usesWhole(variable) || fieldsOf(variable).contains(ColumnNames.fold(field));
    }

    private Set<String> fieldsOf(Variable variable) {
        return fields.getOrDefault(variable, Set.of());
    }

    /** Whether it makes no value that is larger than what it reads, and has no loop. */
    boolean isCheap() {
        return isCheap;
    }

    private static Optional<ValuePath> extended(CelExpr operand, String name) {
        return pathOf(operand)
                .map(path -> new ValuePath(
                        path.variable(),
                        Stream.concat(path.names().stream(), Stream.of(name)).toList()));
    }

    private void visit(CelExpr expression) {
        Optional<ValuePath> path = expression.getKind() == CelExpr.ExprKind.Kind.SELECT
                ? extended(expression.select().operand(), expression.select().field())
                : pathOf(expression);
        if (path.isPresent()) {
            add(path.get());
            return;
        }
        if (expression.getKind() == CelExpr.ExprKind.Kind.CALL) {
            visitCall(expression.call());
        }
        isCheap &= expression.getKind() != CelExpr.ExprKind.Kind.COMPREHENSION;
        if (expression.getKind() == CelExpr.ExprKind.Kind.CALL
                && expression.call().function().equals("_+_")
                && !isAccumulator(expression.call().args().get(0))) {
            additions.add(expression.id());
        }
        CelNavigableExpr.fromExpr(expression).children().forEach(child -> {
            parents.put(child.expr().id(), expression.id());
            visit(child.expr());
        });
    }

    private void add(ValuePath path) {
        paths.add(path);
        if (path.names().isEmpty()) {
            readWhole.add(path.variable());
        } else {
            fields.computeIfAbsent(path.variable(), variable -> new HashSet<>())
                    .add(ColumnNames.fold(path.names().get(0)));
        }
    }

    private void visitCall(CelExpr.CelCall call) {
        List<CelExpr> operands =
                Stream.concat(call.target().stream(), call.args().stream()).toList();
        isCheap &= CHEAP_FUNCTIONS.contains(call.function());
        if (MULTIPLYING_FUNCTIONS.contains(call.function())) {
            operands.stream()
                    .skip(1)
                    .forEach(operand ->
                            multipliers.put(operand.id(), operands.get(0).id()));
        } else if (call.function().equals("format")
                && (!isConstant(operands.get(0), CelConstant.Kind.STRING_VALUE)
                        || LONG_PRECISION
                                .matcher(operands.get(0).constant().stringValue())
                                .find())) {
            throw new IllegalArgumentException("call format on a literal whose precisions are below 1000");
        } else if (call.function().matches("_[^a-z\\[]+_|@in")
                && operands.size() == 2
                && operands.stream().anyMatch(Reads::isNumber)) {
            operands.stream()
                    .flatMap(operand -> pathOf(operand).stream())
                    .filter(path ->
                            path.variable() == Variable.RECORD && path.names().size() == 1)
                    .forEach(path ->
                            besideNumbers.add(ColumnNames.fold(path.names().get(0))));
        }
    }

    /** No user can write a name that begins so. */
    private static boolean isAccumulator(CelExpr operand) {
        return operand.getKind() == CelExpr.ExprKind.Kind.IDENT
                && operand.ident().name().startsWith("@");
    }

    private static boolean isNumber(CelExpr operand) {
        return operand.getKind() == CelExpr.ExprKind.Kind.LIST
                ? operand.list().elements().stream().anyMatch(Reads::isNumber)
                : Stream.of(CelConstant.Kind.INT64_VALUE, CelConstant.Kind.DOUBLE_VALUE, CelConstant.Kind.BOOLEAN_VALUE)
                        .anyMatch(kind -> isConstant(operand, kind));
    }

    static boolean isConstant(CelExpr expression, CelConstant.Kind kind) {
        return expression.getKind() == CelExpr.ExprKind.Kind.CONSTANT
                && expression.constant().getKind() == kind;
    }
}
