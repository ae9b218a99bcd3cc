package dev.firn.source.files;

import java.nio.ByteBuffer;
import org.apache.commons.codec.digest.DigestUtils;

/** Names a file in a table's ledger: the first 128 bits of the SHA-256 of its whole location. */
record FileKey(long high, long low) {
    static FileKey of(String location) {
        ByteBuffer hash = ByteBuffer.wrap(DigestUtils.sha256(location));
        return new FileKey(hash.getLong(), hash.getLong());
    }
}
