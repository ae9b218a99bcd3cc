package dev.firn.model.schema;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.TwoReplicas;
import org.apache.iceberg.Schema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A table may not ignore a field without which none of its records could be stored. */
class IgnoredColumnsTest extends TwoReplicas {
    private static final String COLUMNS = """
            {'columns': [{'name': 'id', 'type': 'long'}, {'name': 'v', 'type': 'long'}, {'name': 'name', 'type': 'string'}]}""";
    private static final String KEY = "'key': ['id']";

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            ID      | key column id        | 'key': ['id']
            x, *d   | key column id        | 'key': ['id']
            v       | version column v     | 'key': ['id'], 'properties': {'firn.upsert.version-column': 'v'}
            """)
    void isRefusedWhicheverIsDeclaredFirst(String ignored, String column, String needing) {
        declare("shop.needs", COLUMNS);
        declare("shop.needs", "{" + needing + "}");
        declare("shop.ignores", COLUMNS);
        declare("shop.ignores", ignoring(ignored));

        assertThatThrownBy(() -> declare("shop.needs", ignoring(ignored)))
                .isInstanceOf(IncompatibleDeclarationException.class)
                .hasMessageContainingAll(column, "firn.schema.ignore-fields");
        assertThatThrownBy(() -> declare("shop.ignores", "{" + needing + "}"))
                .isInstanceOf(IncompatibleDeclarationException.class)
                .hasMessageContaining(column);
    }

    @Test
    void newTableCannotIgnoreARequiredColumn() {
        assertThatThrownBy(() -> declare(TABLE, """
                        {'columns': [{'name': 'id', 'type': 'long', 'required': true}],
                         'properties': {'firn.schema.ignore-fields': 'id'}}"""))
                .isInstanceOf(InvalidDeclarationException.class)
                .hasMessageContaining("required column id");
    }

    @Test
    void keyColumnCannotBeRenamedToAnIgnoredName() {
        declare(TABLE, COLUMNS);
        declare(TABLE, "{" + KEY + "}");
        declare(TABLE, ignoring("secret"));

        assertThatThrownBy(() -> declare(TABLE, "{'columns': [{'name': 'secret', 'renamedFrom': 'id'}]}"))
                .hasMessageContaining("key column secret");
    }

    @Test
    void requiredFieldMayBeIgnoredOnlyWithTheOptionalStructAroundIt() {
        Types.StructType card = Types.StructType.of(Types.NestedField.required(3, "cvc", Types.StringType.get()));
        Schema schema = new Schema(Types.NestedField.optional(1, "cards", Types.ListType.ofOptional(2, card)));
        store.catalog().createTable(NAME.identifier(), schema);

        assertThatThrownBy(() -> declare(TABLE, ignoring("cards.cvc")))
                .hasMessageContaining("required column cards.cvc");
        declare(TABLE, ignoring("cards, cards.cvc"));
        assertThat(one.append(TABLE, "{\"cards\": [{\"cvc\": \"123\"}]}").accepted())
                .isOne();
    }

    @Test
    void tableThatAnotherEngineMadeSoTakesNothingUntilItIsMended() {
        declare(TABLE, COLUMNS);
        declare(TABLE, "{" + KEY + "}");
        store.table(TABLE)
                .updateProperties()
                .set("firn.schema.ignore-fields", "id")
                .commit();
        one.tables.refresh(NAME);

        assertThatThrownBy(() -> one.append(TABLE, id(1)))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining("key column id");
        assertThat(one.deadLetters(TABLE)).isEmpty();

        declare(TABLE, ignoring("name"));
        assertThat(one.append(TABLE, id(1)).accepted()).isOne();
    }

    private static String ignoring(String fields) {
        return "{'properties': {'firn.schema.ignore-fields': '%s'}}".formatted(fields);
    }

    private void declare(String table, String json) {
        one.declare(table, json.replace('\'', '"'));
    }
}
