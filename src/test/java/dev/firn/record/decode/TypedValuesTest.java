package dev.firn.record.decode;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.Payload;
import dev.firn.testing.DecodingTable;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Types;
import org.apache.parquet.io.api.Binary;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the types of a writer's schema change about the reading of its values. */
class TypedValuesTest {
    private final DecodingTable table = DecodingTable.of();

    private static Payload avro(String type, String value) {
        return AvroFiles.container(AvroFiles.recordOf(AvroFiles.field("v", type)), "null", "{'v': " + value + "}");
    }

    private static Payload decimal(int precision, int scale, long unscaled) {
        return ParquetFiles.of(
                "optional int64 v (DECIMAL(%d, %d));".formatted(precision, scale), row -> row.append("v", unscaled));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'int' | 1 | 'long' | 3000000000 | long | 3000000000
            'int' | 1 | 'long' | 2 | long | 2
            'long' | 1 | 'int' | 2 | long | 2
            'float' | 0.5 | 'double' | 0.1 | double | 0.1
            {'type': 'array', 'items': 'float'} | [0.5] | {'type': 'array', 'items': 'double'} | [0.1] | list<double> | [0.1]
            {'type': 'map', 'values': 'int'} | {'k': 1} | {'type': 'map', 'values': 'long'} | {'k': 3000000000} | map<string, long> | {k:3000000000}
            """)
    void widerTypePromotesAnInferredColumn(
            String first, String old, String second, String value, String type, String stored) {
        table.send(avro(first, old));

        DecodeResult decoded = table.send(avro(second, value));

        assertThat(decoded.badRecords()).isEmpty();
        assertThat(table.types()).isEqualTo("v: " + type);
        assertThat(table.rows()).last().isEqualTo("{v=" + stored + "}");
    }

    @Test
    void declaredColumnKeepsItsType() {
        DecodingTable declared = DecodingTable.of("v int");

        declared.send(avro("'long'", "2"), avro("'long'", "3000000000"));

        assertThat(declared.types()).isEqualTo("v: int");
        assertThat(declared.rows()).containsExactly("{v=2}");
    }

    @Test
    void inferredFloatRoundsNoJsonNumber() {
        table.send(avro("'float'", "0.5"));

        table.lines("{'v': 0.25}", "{'v': 0.123456789}");

        assertThat(table.rows()).containsExactly("{v=0.5}", "{v=0.25}");
    }

    @Test
    void newColumnHoldsTheDecimalsOfAllItsWriters() {
        table.send(decimal(4, 2, 9999), decimal(6, 5, 100_001));
        table.send(decimal(8, 1, 99_999_999));

        assertThat(table.types()).isEqualTo("v: decimal(12, 5)");
        assertThat(table.rows()).containsExactly("{v=99.99000}", "{v=1.00001}", "{v=9999999.90000}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"adapt", "dead-letter"})
    void valueThatNeedsAConversionAsksForIt(String mode) {
        DecodingTable either = DecodingTable.of(Map.of("firn.schema.on-mismatch", mode), List.of());
        either.send(decimal(4, 2, 150));

        assertThat(either.send(decimal(6, 4, 12_500)).wantedTypes()).isEmpty();
        assertThat(either.send(decimal(6, 4, 12_345)).wantedTypes()).isEqualTo(Map.of(1, Types.DecimalType.of(6, 4)));
        assertThat(either.rows()).startsWith("{v=1.50}", "{v=1.25}").doesNotContain("{}");
        assertThat(either.reasons()).hasSize(mode.equals("adapt") ? 0 : 1);
    }

    @Test
    void unmarkedParquetBytesAreTextInAStringColumn() {
        DecodingTable declared = DecodingTable.of("v string", "code string");

        declared.send(ParquetFiles.of(
                "optional binary v; optional fixed_len_byte_array(2) code;",
                row -> row.append("v", "Köln").append("code", "DE"),
                row -> row.append("v", Binary.fromConstantByteArray(new byte[] {-1}))));

        assertThat(declared.rows()).containsExactly("{v=Köln, code=DE}");
        assertThat(declared.reasons()).singleElement().asString().contains("not UTF-8");
    }

    @Test
    void typedTextIsItsBytesInABinaryColumn() {
        DecodingTable declared = DecodingTable.of("v binary");

        declared.send(avro("'string'", "'AB12'"));
        declared.lines("{'v': 'AB12'}");

        assertThat(declared.rows()).containsExactly("{v=41423132}", "{v=001d76}");
    }
}
