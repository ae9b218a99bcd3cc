package dev.firn.table.upsert;

import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.StructVector;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.DigestException;
import java.security.MessageDigest;
import java.util.List;
import java.util.Objects;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * Reads the key and the version of rows. A key's digest is stored in side files, so it must never change: see
 * docs/internals/stored-formats.md. It is cryptographic, as a key that collided with another's would delete that row. One thread at a
 * time may use it.
 */
final class KeyHasher {
    /** The version of a row that has none. Any other is at least as high. */
    static final long NO_VERSION = Long.MIN_VALUE;

    private final UpsertKey key;
    private final List<FieldAccessor> fields;
    private final @Nullable FieldAccessor version;
    private final MessageDigest sha256 = DigestUtils.getSha256Digest();
    private final ByteBuffer buffer = ByteBuffer.allocate(32);
    private long high;
    private long low;

    KeyHasher(Schema schema, UpsertKey key) {
        this.key = key;
        this.fields = key.fieldIds().stream()
                .map(id -> Objects.requireNonNull(FieldAccessor.of(schema, id)))
                .toList();
        this.version = key.versionId() == null ? null : FieldAccessor.of(schema, key.versionId());
    }

    /** Digests a row's key. Returns false if a part of it is null. */
    boolean hash(StructVector root, int row) {
        for (int part = 0; part < fields.size(); part++) {
            FieldAccessor field = fields.get(part);
            int index = field.locate(root, row);
            if (index < 0) {
                sha256.reset();
                return false;
            }
            buffer.clear()
                    .putInt(Objects.requireNonNullElse(key.versionId(), 0))
                    .putInt(key.fieldIds().get(part));
            if (field.vector() instanceof LongVector numbers) {
                update(numbers.values()[index]);
            } else {
                update(field.type(), (BytesVector) field.vector(), index);
            }
        }
        try {
            sha256.digest(buffer.array(), 0, buffer.capacity());
        } catch (DigestException e) {
            throw new IllegalStateException(e);
        }
        high = buffer.getLong(0);
        low = buffer.getLong(Long.BYTES);
        return true;
    }

    long high() {
        return high;
    }

    long low() {
        return low;
    }

    long version(StructVector root, int row) {
        if (version == null) {
            return NO_VERSION;
        }
        int index = version.locate(root, row);
        return index < 0 ? NO_VERSION : ((LongVector) version.vector()).values()[index];
    }

    private void update(Type type, BytesVector values, int index) {
        int start = values.start(index);
        int length = values.end(index) - start;
        if (type.typeId() != Type.TypeID.DECIMAL) {
            update(values.data(), start, length);
            return;
        }
        // A decimal keeps its digest when its column gets more digits.
        BigInteger unscaled = new BigInteger(values.data(), start, length);
        if (unscaled.bitLength() < Long.SIZE) {
            update(unscaled.longValue());
        } else {
            byte[] shortest = unscaled.toByteArray();
            update(shortest, 0, shortest.length);
        }
    }

    private void update(long number) {
        sha256.update(buffer.putInt(Long.BYTES).putLong(number).array(), 0, buffer.position());
    }

    private void update(byte[] bytes, int start, int length) {
        sha256.update(buffer.putInt(length).array(), 0, buffer.position());
        sha256.update(bytes, start, length);
    }
}
