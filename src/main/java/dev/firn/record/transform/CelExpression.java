package dev.firn.record.transform;

import dev.cel.bundle.Cel;
import dev.cel.bundle.CelFactory;
import dev.cel.common.CelAbstractSyntaxTree;
import dev.cel.common.CelIssue;
import dev.cel.common.CelOptions;
import dev.cel.common.CelValidationException;
import dev.cel.common.types.CelKind;
import dev.cel.common.types.MapType;
import dev.cel.common.types.SimpleType;
import dev.cel.extensions.CelExtensions;
import dev.cel.parser.CelStandardMacro;
import dev.cel.runtime.CelEvaluationException;
import dev.cel.runtime.CelRuntime;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.runtime.text.Excerpts;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/**
 * One checked expression of a transform. Immutable.
 *
 * @param property the key under which it is declared
 * @param digest tells whether a dead letter's result is that of this very expression
 * @param path set if the expression only picks a value, which is then copied exactly and without CEL
 * @param comparison set if the expression is one
 */
record CelExpression(
        String property,
        String digest,
        CelRuntime.Program program,
        Reads reads,
        Reads.@Nullable ValuePath path,
        @Nullable TextComparison comparison) {
    private static final int MAX_ITERATIONS = 10_000;
    private static final int MAX_REGEX_INSTRUCTIONS = 1000;

    /** Loaded on first use, as most services have no expression. */
    private static final class Environment {
        static final Cel CEL = CelFactory.plannerCelBuilder()
                .setOptions(CelOptions.current()
                        .enableHeterogeneousNumericComparisons(true)
                        .comprehensionMaxIterations(MAX_ITERATIONS)
                        .maxRegexProgramSize(MAX_REGEX_INSTRUCTIONS)
                        .build())
                .setStandardMacros(CelStandardMacro.STANDARD_MACROS)
                .addCompilerLibraries(CelExtensions.strings())
                .addRuntimeLibraries(CelExtensions.strings())
                .addVar(Variable.RECORD.identifier(), MapType.create(SimpleType.STRING, SimpleType.DYN))
                .addVar(Variable.ENVELOPE.identifier(), MapType.create(SimpleType.STRING, SimpleType.DYN))
                .addVar(Variable.HEADERS.identifier(), MapType.create(SimpleType.STRING, SimpleType.STRING))
                .addVar(Variable.NOW.identifier(), SimpleType.TIMESTAMP)
                .build();
    }

    /** @throws InvalidDeclarationException with the mistake and its place */
    static CelExpression compile(String property, String text) {
        try {
            CelAbstractSyntaxTree tree = Environment.CEL.compile(text).getAst();
            CelKind result = tree.getResultType().kind();
            if (property.equals(FirnTableProperties.FILTER) && result != CelKind.BOOL && result != CelKind.DYN) {
                throw new IllegalArgumentException("write a condition, which is true for the records to keep");
            } else if (result == CelKind.DURATION || result == CelKind.TYPE) {
                throw new IllegalArgumentException(
                        "no column holds its result, so turn that into a number or a string");
            }
            return new CelExpression(
                    property,
                    digestOf(property + "=" + text),
                    Environment.CEL.createProgram(tree),
                    new Reads(tree.getExpr()),
                    Reads.pathOf(tree.getExpr())
                            .filter(path -> !path.names().isEmpty() || path.variable() == Variable.NOW)
                            .orElse(null),
                    TextComparison.of(tree.getExpr()).orElse(null));
        } catch (CelValidationException e) {
            CelIssue first = e.getErrors().get(0);
            throw invalid(
                    property,
                    "%s, at character %d"
                            .formatted(
                                    first.getMessage(),
                                    first.getSourceLocation().getColumn() + 1));
        } catch (CelEvaluationException | IllegalArgumentException e) {
            throw invalid(property, String.valueOf(e.getMessage()));
        }
    }

    static String digestOf(String text) {
        return DigestUtils.sha256Hex(text).substring(0, 12);
    }

    static InvalidDeclarationException invalid(String property, String problem) {
        return new InvalidDeclarationException(
                "Invalid table property %s: %s".formatted(Excerpts.of(property), problem));
    }
}
