package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.TwoReplicas;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.Test;

class PropertyLimitTest extends TwoReplicas {
    @Test
    void declarationsStopAddingAtTheLimitAndCanStillRemove() {
        one.append(TABLE, id(1));
        store.catalog()
                .loadTable(NAME.identifier())
                .updateProperties()
                .set("filler", "x".repeat(3_990_000))
                .commit();
        String many =
                IntStream.range(0, 200).mapToObj("\"k%d\": \"\""::formatted).collect(Collectors.joining(","));

        assertThatThrownBy(() -> one.declare(TABLE, "{\"properties\": {" + many + "}}"))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining("4 MB");

        assertThat(two.table(TABLE).properties()).doesNotContainKey("k0");
        one.declare(TABLE, "{\"properties\": {\"filler\": null, " + many + "}}");
        assertThat(two.table(TABLE).properties()).containsKey("k0");
    }
}
