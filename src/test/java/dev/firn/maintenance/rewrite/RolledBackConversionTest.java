package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.maintenance.MaintenanceFixture;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RolledBackConversionTest extends MaintenanceFixture {

    private long beforeConversion;

    @BeforeEach
    void convertTwice() {
        range(0, 8).forEach(n -> replica.append(TABLE, "{\"n\": " + n + "}"));
        beforeConversion = table().currentSnapshot().snapshotId();
        for (String type : List.of("decimal(9, 0)", "string")) {
            replica.declare(
                    TABLE, "{\"columns\": [{\"name\": \"n\", \"type\": \"%s\", \"convert\": true}]}".formatted(type));
            assertThat(replica.conversions.finishIfSmall(NAME)).isTrue();
        }
    }

    @Test
    void columnGetsItsEarlierTypeBackAndKeepsItsName() {
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"m\", \"renamedFrom\": \"n\"}]}");
        rollBack();

        replica.append(TABLE, "{\"m\": 8}");

        assertThat(replica.column(TABLE, "m")).containsExactlyInAnyOrderElementsOf(range(0, 9));
    }

    @Test
    void compactionThatComesFirstKeepsTheValues() {
        rollBack();

        maintenance.runAll(NAME);

        assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrderElementsOf(range(0, 8));
    }

    @Test
    void partitioningAndSortingByTheNewColumnEnd() {
        replica.declare(TABLE, "{\"partitionBy\": [\"truncate(1, n)\"], \"sortBy\": [\"n\"]}");
        rollBack();

        replica.append(TABLE, "{\"n\": 8}");

        assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrderElementsOf(range(0, 9));
        assertThat(table().sortOrder().isUnsorted()).isTrue();
    }

    @Test
    void anotherEnginesCommitDoesNotHideTheRollback() {
        rollBack();
        table().newAppend().commit();

        replica.append(TABLE, "{\"n\": 8}");

        assertThat(replica.column(TABLE, "n")).containsExactlyInAnyOrderElementsOf(range(0, 9));
    }

    @Test
    void undoingTheRollbackBringsTheNewTypeBack() {
        replica.append(TABLE, "{\"n\": \"later\"}");
        long later = table().currentSnapshot().snapshotId();
        rollBack();
        replica.append(TABLE, "{\"n\": 8}");
        table().manageSnapshots().setCurrentSnapshot(later).commit();

        replica.append(TABLE, "{\"n\": \"last\"}");

        assertThat(replica.column(TABLE, "n")).hasSize(10).contains("0", "7", "later", "last");
    }

    private void rollBack() {
        table().manageSnapshots().rollbackTo(beforeConversion).commit();
    }
}
