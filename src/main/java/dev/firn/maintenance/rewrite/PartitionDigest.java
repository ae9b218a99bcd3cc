package dev.firn.maintenance.rewrite;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;

/** A short key for a file's spec and partition, as partition values may take kilobytes and planning holds all keys. */
record PartitionDigest(int specId, long high, long low) {
    static PartitionDigest of(FileScanTask task) {
        MessageDigest digest = DigestUtils.getSha256Digest();
        List<Types.NestedField> fields = task.spec().partitionType().fields();
        for (int position = 0; position < fields.size(); position++) {
            ByteBuffer value = Conversions.toByteBuffer(
                    fields.get(position).type(), task.partition().get(position, Object.class));
            digest.update(ByteBuffer.allocate(Integer.BYTES)
                    .putInt(value == null ? -1 : value.remaining())
                    .flip());
            if (value != null) {
                digest.update(value.duplicate());
            }
        }
        ByteBuffer bytes = ByteBuffer.wrap(digest.digest());
        return new PartitionDigest(task.file().specId(), bytes.getLong(), bytes.getLong());
    }
}
