package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.api.inspect.NewestRowsReader;
import dev.firn.api.inspect.TableDescription;
import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.conversion.ConversionRules;
import dev.firn.table.conversion.FilledColumn;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Deletes;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.util.unit.DataSize;
import tools.jackson.databind.json.JsonMapper;

class ConvertColumnsTest extends MaintenanceFixture {
    private static final MaintenanceSettings SMALL_COMMITS =
            new MaintenanceSettings(Duration.ofMinutes(1), GRACE, Duration.ofDays(3), 1, DataSize.ofKilobytes(2));
    private static final String TO_STRING =
            "{\"columns\": [{\"name\": \"n\", \"type\": \"string\", \"convert\": true}]}";

    @Test
    void fractionWidensAColumnAndOldRowsKeepTheirValues() {
        adapting();
        replica.append(TABLE, "{\"n\": 10, \"list\": [{\"price\": 1, \"sku\": \"007\"}], \"last\": true}");

        assertThat(replica.append(TABLE, "{\"n\": 10.5, \"list\": [{\"price\": 1.5}]}")
                        .rescued())
                .isZero();

        assertThat(DecodingTable.fields(table().schema().asStruct()))
                .isEqualTo("n: double, list: list<struct<price: double, sku: string>>, last: boolean");
        assertThat(rows())
                .containsExactly(
                        "{\"n\":10,\"list\":[{\"price\":1,\"sku\":\"007\"}],\"last\":true}",
                        "{\"n\":10.5,\"list\":[{\"price\":1.5}]}");
        assertThat(InferredColumns.of(table().properties())
                        .contains(table().schema().findField("n").fieldId()))
                .isTrue();
    }

    @Test
    void columnIsNotWidenedIfAnIntegerWouldChangeAndThatIsNotTriedAgain() {
        adapting();
        replica.append(TABLE, "{\"n\": 9007199254740993}");

        assertThat(replica.append(TABLE, "{\"n\": 0.5}").rescued()).isEqualTo(1);
        int lastId = metadata().lastColumnId();
        assertThat(replica.append(TABLE, "{\"n\": 1.5}").rescued()).isEqualTo(1);

        assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrder(9007199254740993L, null, null);
        assertThat(metadata().lastColumnId()).isEqualTo(lastId);
        assertThat(PendingConversion.of(metadata())).isEmpty();
    }

    @Test
    void wideningLeavesTextWithALeadingZeroRescued() {
        adapting();
        replica.append(TABLE, "{\"n\": 1}");
        replica.append(TABLE, "{\"n\": \"02134\"}");

        replica.append(TABLE, "{\"n\": 0.5}");

        assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrder(1.0, null, 0.5);
        assertThat(replica.column(TABLE, "_rescued")).contains("{\"/n\":\"02134\"}");
    }

    @Test
    void columnIsNotWidenedUnderATag() {
        adapting();
        replica.append(TABLE, "{\"n\": 1}");
        table().manageSnapshots()
                .createTag("audit", table().currentSnapshot().snapshotId())
                .commit();

        assertThat(replica.append(TABLE, "{\"n\": 0.5}").rescued()).isEqualTo(1);
    }

    @Test
    void rescuedValuesMoveInAndOldOnesThatDoNotFitMoveOut() {
        replica.declare(TABLE, """
                {"columns": [{"name": "n", "type": "string", "doc": "Kept"}, {"name": "flag", "type": "boolean"}],
                 "properties": {"firn.schema.on-mismatch": "adapt", "format-version": "3"}}""");
        replica.append(TABLE, "{\"n\": \"7\", \"flag\": 3}", "{\"n\": \"seven\", \"flag\": true}");
        List<Object> lineage = lineage();

        assertThat(
                        convert(
                                "{\"columns\": [{\"name\": \"n\", \"type\": \"long\", \"convert\": true}, {\"name\": \"flag\", \"type\": \"string\", \"convert\": true}]}"))
                .isTrue();

        assertThat(rows())
                .containsExactly(
                        "{\"n\":7,\"flag\":\"3\"}", "{\"flag\":\"true\",\"_rescued\":\"{\\\"/n\\\":\\\"seven\\\"}\"}");
        assertThat(table().schema().columns().get(0).doc()).isEqualTo("Kept");
        assertThat(lineage()).isEqualTo(lineage);
    }

    @Test
    void repeatedDeclarationChangesNothing() {
        replica.append(TABLE, "{\"n\": 1}");
        convert(TO_STRING);
        String before = metadata().metadataFileLocation();

        assertThat(convert(TO_STRING)).isTrue();

        assertThat(metadata().metadataFileLocation()).isEqualTo(before);
        assertThat(table().schema().columns()).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"1, true", "one, false"})
    void requiredColumnStaysRequiredOnlyIfEveryValueFits(String value, boolean required) {
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"n\", \"type\": \"string\", \"required\": true}]}");
        replica.append(TABLE, "{\"n\": \"" + value + "\"}");

        convert(TO_STRING.replace("string", "long"));

        assertThat(table().schema().findField("n").isRequired()).isEqualTo(required);
        assertThat(replica.column(TABLE, "n")).containsExactly(required ? 1L : null);
    }

    @Test
    void largeTableShowsItsOldValuesUntilTheSwitchThroughARestartAndOtherWriters() {
        replica.declare(TABLE, """
                {"columns": [{"name": "n", "type": "long"}, {"name": "part", "type": "int"}],
                 "properties": {"firn.schema.on-mismatch": "adapt", "firn.maintenance.enabled": "false"}}""");
        replica.append(
                TABLE,
                range(0, 900).stream()
                        .map(n -> "{\"n\": %d, \"part\": %d}".formatted(n, n))
                        .toArray(String[]::new));

        replica.declare(TABLE, TO_STRING);
        maintenance = replica.maintenance(SMALL_COMMITS);
        maintenance.convertIfSmall(NAME);
        TableDescription.Conversion begun = description().conversion();
        assertThat(begun.columns())
                .singleElement()
                .extracting(TableDescription.Column::type)
                .isEqualTo("string");
        assertThat(begun.remainingBytes()).isPositive();
        assertThat(maintenance.runIfDue(NAME, TaskType.CONVERSION)).isTrue();
        assertThat(description().conversion().remainingBytes()).isZero();
        assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrderElementsOf(range(0, 900));

        restart();
        maintenance = replica.maintenance(SMALL_COMMITS);
        clock.advance(Duration.ofMinutes(5));
        replica.append(TABLE, "{\"n\": \"late\", \"part\": 0, \"added\": 1}");
        Deletes.where(table(), "part", 6);
        Deletes.where(table(), "n", 7L);
        // The second delete makes it begin again: one step for that, one to rewrite and one to switch.
        assertThat(maintenance.runIfDue(NAME, TaskType.CONVERSION)).isTrue();
        assertThat(maintenance.runIfDue(NAME, TaskType.CONVERSION)).isTrue();
        assertThat(maintenance.runIfDue(NAME, TaskType.CONVERSION)).isFalse();

        List<Object> expected = new ArrayList<>(List.of("late"));
        range(0, 900).stream().filter(n -> n != 6 && n != 7).forEach(n -> expected.add(n.toString()));
        assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrderElementsOf(expected);
        assertThat(replica.column(TABLE, "_rescued")).containsOnlyNulls();
        assertThat(description().conversion()).isNull();
    }

    @Test
    void switchThatLosesARaceTakesInTheWinnersRows() {
        replica.append(TABLE, "{\"n\": 1}");
        replica.declare(TABLE, TO_STRING);
        try (Replica other = new Replica(store.store(), clock)) {
            AtomicInteger swaps = new AtomicInteger();
            faulty.inject(new FaultyCatalog.Faults() {
                @Override
                public void swap(TableName table, PreparedCommit swap) {
                    if (swaps.incrementAndGet() == 1) {
                        other.append(TABLE, "{\"n\": 2}");
                    }
                    swap.apply();
                }
            });

            assertThat(replica.conversions.finishIfSmall(NAME)).isTrue();

            assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrder("1", "2");
        }
    }

    @Test
    void fieldsThatChangeWithinAListDuringItsConversionStayChanged() {
        replica.append(TABLE, "{\"items\": [{\"price\": 1, \"a\": 2, \"cvc\": 3}]}");
        replica.declare(TABLE, TO_STRING.replace("\"n\"", "\"items.element.price\""));

        replica.declare(TABLE, """
                {"columns": [{"name": "items.element.b", "renamedFrom": "items.element.a"}, {"name": "items.element.cvc", "drop": true}]}""");
        replica.append(TABLE, "{\"items\": [{\"price\": 4, \"color\": \"red\"}]}");

        assertThat(replica.conversions.finishIfSmall(NAME)).isTrue();
        assertThat(rows())
                .containsExactly(
                        "{\"items\":[{\"price\":\"1\",\"b\":2}]}", "{\"items\":[{\"price\":\"4\",\"color\":\"red\"}]}");
    }

    @Test
    void declaringThePresentTypeCancelsAConversion() {
        replica.append(TABLE, "{\"n\": 1}");
        replica.declare(TABLE, TO_STRING);
        assertThat(PendingConversion.of(metadata())).isPresent();

        replica.declare(TABLE, TO_STRING.replace("string", "long"));

        assertThat(PendingConversion.of(metadata())).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"partitionBy, partitioned by it", "sortBy, another sortBy"})
    void columnThatTheLayoutUsesIsNeitherConvertedNorDropped(String use, String hint) {
        replica.declare(
                TABLE, "{\"columns\": [{\"name\": \"n\", \"type\": \"long\"}], \"%s\": [\"n\"]}".formatted(use));

        for (String change : List.of(TO_STRING, "{\"columns\": [{\"name\": \"n\", \"drop\": true}]}")) {
            assertThatThrownBy(() -> replica.declare(TABLE, change))
                    .isInstanceOf(IncompatibleDeclarationException.class)
                    .hasMessageContaining(hint);
        }
    }

    @Test
    void droppedColumnIsGoneAndDroppingItAgainIsNoError() {
        replica.append(TABLE, "{\"n\": 1, \"user\": {\"id\": 2, \"secret\": \"s\"}}");

        for (int time = 0; time < 2; time++) {
            replica.declare(TABLE, "{\"columns\": [{\"name\": \"user.secret\", \"drop\": true}]}");
        }

        assertThat(rows()).containsExactly("{\"n\":1,\"user\":{\"id\":2}}");
    }

    @Test
    void filledColumnAppearsOnlyWithItsValueInEveryEarlierRow() {
        replica.append(TABLE, "{\"n\": 1}");
        List<FilledColumn> plan = List.of(FilledColumn.of("plan", Types.StringType.get(), "free"));
        for (int time = 0; time < 2; time++) {
            replica.tables.get(NAME).commit(attempt -> {
                ConversionRules.addFilled(attempt, plan);
                return true;
            });
        }
        replica.append(TABLE, "{\"n\": 2}");
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"m\", \"renamedFrom\": \"n\"}]}");
        assertThat(rows()).containsExactly("{\"m\":1}", "{\"m\":2}");

        assertThat(replica.conversions.finishIfSmall(NAME)).isTrue();
        replica.append(TABLE, "{\"m\": 3, \"plan\": \"paid\"}");

        assertThat(rows())
                .containsExactly(
                        "{\"m\":1,\"plan\":\"free\"}", "{\"m\":2,\"plan\":\"free\"}", "{\"m\":3,\"plan\":\"paid\"}");
    }

    private void adapting() {
        replica.declare(TABLE, "{\"properties\": {\"firn.schema.on-mismatch\": \"adapt\"}}");
    }

    private boolean convert(String declaration) {
        replica.declare(TABLE, declaration);
        return replica.conversions.finishIfSmall(NAME);
    }

    /** Oldest first, as JSON without null fields. */
    private List<String> rows() {
        try (NewestRowsReader reader = new NewestRowsReader(table(), replica.budget)) {
            List<String> rows = new ArrayList<>();
            reader.read(100)
                    .records()
                    .forEach(row -> rows.add(
                            0,
                            JsonMapper.shared()
                                    .writeValueAsString(row)
                                    .replaceAll(",\"\\w+\":null|\"\\w+\":null,", "")));
            return rows;
        }
    }

    private List<Object> lineage() {
        List<Object> ids = new ArrayList<>();
        org.apache.iceberg.data.IcebergGenerics.read(table())
                .project(MetadataColumns.schemaWithRowLineage(table().schema()))
                .build()
                .forEach(row -> ids.add(row.getField("_row_id") + "@" + row.getField("_last_updated_sequence_number")));
        return ids;
    }
}
