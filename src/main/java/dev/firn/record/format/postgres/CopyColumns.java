package dev.firn.record.format.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.firn.record.format.MalformedInputException;
import java.util.List;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.JsonUtil;

/** The names and types of the cells of a {@code COPY} row, which a message has as its context. Immutable. */
public final class CopyColumns {
    private static final int VERSION = 1;

    /** One cell of each row. */
    public record Cell(String name, PostgresType type) {}

    private record Stored(int version, List<Cell> columns) {}

    final byte[][] names;
    final PostgresType[] types;
    final List<Type> writerTypes;

    private CopyColumns(List<Cell> cells) {
        this.names = cells.stream().map(cell -> cell.name().getBytes(UTF_8)).toArray(byte[][]::new);
        this.types = cells.stream().map(Cell::type).toArray(PostgresType[]::new);
        this.writerTypes = cells.stream().map(cell -> cell.type().toIceberg()).toList();
    }

    /** The context of rows with these cells. */
    public static String context(List<Cell> cells) {
        return JsonUtil.mapper().valueToTree(new Stored(VERSION, cells)).toString();
    }

    /**
     * Reads a context.
     *
     * @throws MalformedInputException if this Firn did not write it, nor an earlier one
     */
    public static CopyColumns parse(String context) {
        try {
            Stored stored = JsonUtil.mapper().readValue(context, Stored.class);
            if (stored.version() != VERSION) {
                throw invalid();
            }
            return new CopyColumns(stored.columns());
        } catch (JsonProcessingException e) {
            throw invalid();
        }
    }

    private static MalformedInputException invalid() {
        return new MalformedInputException(
                "Invalid context of a PostgreSQL row: upgrade this Firn, or resync the table");
    }
}
