package dev.firn.record.transform;

import dev.firn.model.schema.FieldRules;
import dev.firn.record.tape.TokenType;
import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;

/** Tells whether a patch has what an expression reads, and so whether its column can be computed again. */
record PatchInputs(Schema columns, FieldRules rules, Evaluator evaluator) {
    enum Coverage {
        ALL,
        SOME,
        NONE
    }

    /** How many of an expression's inputs a patch has. Those of the record count, or else those of the envelope and the headers. */
    Coverage coverageOf(Reads reads) {
        if (reads.usesWhole(Variable.RECORD)) {
            return Coverage.SOME;
        }
        List<Reads.ValuePath> inputs = reads.paths().stream()
                .filter(path -> reads.uses(Variable.RECORD)
                        ? path.variable() == Variable.RECORD
                        : path.variable() != Variable.NOW)
                .toList();
        long given = inputs.stream().filter(this::isGiven).count();
        if (given == inputs.size()) {
            return Coverage.ALL;
        }
        return given == 0 ? Coverage.NONE : Coverage.SOME;
    }

    /** A patch changes a struct field by field, and replaces any other value whole. */
    private boolean isGiven(Reads.ValuePath path) {
        TapeObject object = evaluator.bound(path.variable());
        int token = object.token();
        for (String name : path.names()) {
            if (object.tape().kind(token) != TokenType.OBJECT) {
                return true;
            }
            boolean isTopLevel = token == object.token();
            token = object.valueOf(token, name);
            if (token == TapeObject.ABSENT) {
                return false;
            } else if (isTopLevel && path.variable() == Variable.RECORD) {
                Types.NestedField column = columns.asStruct().caseInsensitiveField(rules.columnNameOf(name));
                if (column != null && !column.type().isStructType()) {
                    return true;
                }
            }
        }
        return true;
    }
}
