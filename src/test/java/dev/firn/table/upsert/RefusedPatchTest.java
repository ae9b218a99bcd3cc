package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.IngestResult;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Only a record that is stored changes the table's columns. */
class RefusedPatchTest extends UpsertFixture {

    @BeforeEach
    void declareTheTable() {
        declare("""
                {'columns': [{'name': 'id', 'type': 'long'}, {'name': 'n', 'type': 'long'}, {'name': 'p', 'type': 'int'}],
                 'key': ['id'], 'properties': {'firn.schema.on-mismatch': 'adapt'}}""");
        upsert("{'id':1,'n':1}", "{'id':2,'p':-2147483648}");
    }

    @Test
    void patchWithoutARowAddsAndConvertsNoColumn() {
        IngestResult result = patch("{'id':9,'n':1.5,'typo':1}", "{'id':8,'n':'text'}", "{'id':1,'note':'kept'}");

        assertThat(result.rejected()).isEqualTo(2);
        assertThat(result.addedColumns()).containsExactly("note");
        assertThat(rows()).containsExactly("(1, 1, null, kept)", "(2, null, -2147483648, null)");
    }

    @Test
    void patchWhoseRowCanHaveNoPartitionAddsNoColumn() {
        declare("{'partitionBy': ['truncate(10, p)']}");

        assertThat(patch("{'id':2,'typo':1}").rejected()).isEqualTo(1);

        assertThat(two.table(TABLE).schema().findField("typo")).isNull();
    }

    @Test
    void patchThatIsStoredStillConvertsItsColumn() {
        assertThat(patch("{'id':1,'n':1.5}").rejected()).isZero();

        assertThat(rows()).startsWith("(1, 1.5, null)");
    }
}
