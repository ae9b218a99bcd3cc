package dev.firn.maintenance.rewrite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.RowRetention;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** A job and its result as version 1 stores them, which a replica of another release may have written. */
class StoredJobTest {
    private static final String JOB = """
            {"version": 1, "task": "retention", "snapshotId": 7, "groups": [["s3://lake/a.parquet"]],
             "base": {"uuid": "u", "formatVersion": 2, "schemaId": 0, "fieldIds": [1], "lastColumnId": 1, "sequenceNumber": 3,
                      "deleteManifests": [], "erasures": 0, "upserts": true},
             "expire": {"retention": {"fieldId": 1, "age": "PT24H"}, "cutoffMillis": 1000}, "convert": null,
             "erasesIgnored": false, "isPaced": true}""";
    private static final String RESULT = """
            {"version": 1, "misfits": {"rescued": 0, "nulls": false}, "groups": [{
              "inputRows": [2], "leftOut": "Ag==", "sortLog": [{"location": "s3://lake/log.parquet", "bytes": 9, "rows": 1}],
              "written": [{"location": "s3://lake/b.parquet", "bytes": 400, "rows": 1, "columnSizes": {"1": 40},
                           "valueCounts": {"1": 1}, "nullCounts": {"1": 0}, "nanCounts": null, "lowerBounds": {"1": "AQAAAA=="},
                           "upperBounds": {"1": "AQAAAA=="}, "splitOffsets": [4], "sortOrderId": 1}]}]}""";

    @Test
    void versionOneIsRead() {
        RewriteJob job = RewriteJob.parse(JOB.getBytes(UTF_8));

        assertThat(job.expire()).isEqualTo(new RowEdit.Expire(new RowRetention(1, Duration.ofDays(1)), 1000));
        assertThat(job.isPaced()).isTrue();
        assertThat(RewriteJob.parse(job.toJson())).isEqualTo(job);
        assertThat(RewriteJob.filesOf(RESULT.getBytes(UTF_8)))
                .containsExactly("s3://lake/b.parquet", "s3://lake/log.parquet");
    }

    @Test
    void aLaterVersionIsRefused() {
        byte[] later = JOB.replace("\"version\": 1", "\"version\": 2").getBytes(UTF_8);

        assertThatThrownBy(() -> RewriteJob.parse(later))
                .hasMessage("Cannot run a job of version 2: upgrade this Firn");
    }
}
