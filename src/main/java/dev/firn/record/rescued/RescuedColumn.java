package dev.firn.record.rescued;

import dev.firn.model.vector.BytesVector;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** The string column that holds, for each row, a JSON object from JSON Pointer to a value that has no other place. */
public final class RescuedColumn {
    public static final String NAME = "_rescued";

    private static final byte[] OWN_POINTER = ("/" + NAME).getBytes(StandardCharsets.UTF_8);

    private RescuedColumn() {}

    /** Replaces what is on the tape with an object whose one value is a row's text, under the column's own name. */
    static void readAsOneValue(BytesVector column, int index, Tape tape) {
        tape.begin();
        tape.add(TokenType.OBJECT, 0);
        tape.addName(OWN_POINTER, 0);
        tape.add(TokenType.TEXT, column.data(), column.start(index), column.end(index));
        tape.end(0);
    }

    /** Empty also if a column of another kind has the name. */
    public static Optional<Types.NestedField> of(Schema schema) {
        return Optional.ofNullable(schema.asStruct().field(NAME))
                .filter(column -> column.type().typeId() == Type.TypeID.STRING && column.isOptional());
    }
}
