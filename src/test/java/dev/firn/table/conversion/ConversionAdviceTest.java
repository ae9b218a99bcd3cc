package dev.firn.table.conversion;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.TwoReplicas;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The reason for a misfit names all that must change before its column can be converted. */
class ConversionAdviceTest extends TwoReplicas {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"sortBy": ["day"]}                                                           | {}                  | and a "sortBy" without it | "sortBy": []
            {"properties": {"firn.retention.column": "day", "firn.retention.age": "30d"}} | {}                  | remove firn.retention.column and firn.retention.age | "properties": {"firn.retention.column": null, "firn.retention.age": null}
            {"partitionBy": ["day"]}                                                      | {"partitionBy": []} | in a new table |""")
    void followingTheAdviceConvertsTheColumn(String declared, String then, String advice, String alsoDeclared) {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"day\", \"type\": \"date\"}]}");
        one.declare(TABLE, declared);
        one.declare(TABLE, then);

        assertThat(one.append(TABLE, "{\"day\":[1]}").errors().get(0).reason()).contains(advice);

        if (alsoDeclared != null) {
            one.declare(
                    TABLE,
                    "{\"columns\": [{\"name\": \"day\", \"type\": \"string\", \"convert\": true}], %s}"
                            .formatted(alsoDeclared));
            one.conversions.finishIfSmall(NAME);
            assertThat(one.append(TABLE, "{\"day\":[1]}").errors()).isEmpty();
        }
    }
}
