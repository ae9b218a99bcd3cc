package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.table.conversion.ConversionRules;
import dev.firn.table.conversion.PendingConversion;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

class LargeRowRewriteTest extends MaintenanceFixture {
    @BeforeEach
    void storeARowWithManyRescuedKeys() {
        replica.declare(TABLE, "{\"properties\": {\"firn.schema.on-mismatch\": \"adapt\"}}");
        replica.append(
                TABLE,
                IntStream.range(0, 30_000)
                        .mapToObj("\"k%d\": 1"::formatted)
                        .collect(Collectors.joining(",", "{\"n\": 1, \"o\": {", "}}")));
    }

    @Test
    void rescuedKeysOfOtherColumnsDoNotKeepAColumnFromBeingWidened() {
        limitMemory(DataSize.ofMegabytes(8));

        assertThat(replica.append(TABLE, "{\"n\": 1.5}").rescued()).isZero();

        assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrder(1.0, 1.5);
    }

    @Test
    void wideningThatCannotFitIsGivenUpAndTheStatusSaysSo() {
        limitMemory(DataSize.ofMegabytes(2));

        replica.tables.get(NAME).commit(attempt -> {
            ConversionRules.begin(
                    attempt, Map.of(attempt.base().schema().findField("n").fieldId(), Types.DoubleType.get()), true);
            return true;
        });

        assertThatThrownBy(() -> maintenance.runIfDue(NAME, TaskType.CONVERSION))
                .hasMessageContaining("stay as they are");
        maintenance.runIfDue(NAME, TaskType.CONVERSION);
        maintenance.look(NAME);

        assertThat(PendingConversion.of(metadata())).isEmpty();
        assertThat(replica.tables.statuses().of(NAME).reason()).contains("firn.limits.buffer");
        assertThat(replica.budget.usedBytes()).isZero();
    }

    @Test
    void fileThatCannotBeCompactedKeepsTheTableFailing() {
        replica.append(TABLE, "{\"n\": 2}");
        limitMemory(DataSize.ofKilobytes(400));

        assertThatThrownBy(() -> maintenance.runAll(NAME)).hasMessageContaining("firn.limits.buffer");
        assertThat(replica.tables.statuses().of(NAME).reason()).endsWith("or delete the row");
        assertThat(maintenance.runAll(NAME).skipped())
                .singleElement()
                .asString()
                .contains("firn.limits.buffer");

        assertThat(replica.tables.statuses().of(NAME).reason()).contains("firn.limits.buffer");
        assertThat(replica.budget.usedBytes()).isZero();
    }
}
