package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cel.common.ast.CelConstant;
import dev.cel.common.ast.CelExpr;
import dev.firn.record.tape.FieldEditor;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** An expression such as {@code record.path != '/healthz'}. Most filters are one, and for text it can be answered from the bytes. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record TextComparison(Reads.ValuePath path, byte[] text, boolean wantsEqual) {
    static Optional<TextComparison> of(CelExpr expression) {
        if (expression.getKind() != CelExpr.ExprKind.Kind.CALL
                || !Set.of("_==_", "_!=_").contains(expression.call().function())) {
            return Optional.empty();
        }
        List<CelExpr> operands = expression.call().args();
        return Reads.pathOf(operands.get(0))
                .filter(path -> path.variable() != Variable.NOW
                        && Reads.isConstant(operands.get(1), CelConstant.Kind.STRING_VALUE))
                .map(path -> new TextComparison(
                        path,
                        operands.get(1).constant().stringValue().getBytes(UTF_8),
                        expression.call().function().equals("_==_")));
    }

    /** Adds the result to a tape. Returns false, and adds nothing, unless the path leads to text. */
    boolean addResult(TapeObject object, Tape to) {
        Tape from = object.tape();
        int value = object.valueAt(path.names());
        if (value == TapeObject.ABSENT || from.kind(value) != TokenType.TEXT || FieldEditor.isHash(from, value)) {
            return false;
        }
        boolean isEqual = Arrays.equals(from.bytes(value), from.from(value), from.to(value), text, 0, text.length);
        to.add(TokenType.BOOLEAN, isEqual == wantsEqual ? 1 : 0);
        return true;
    }
}
