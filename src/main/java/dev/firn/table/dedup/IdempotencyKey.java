package dev.firn.table.dedup;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * What makes a message the same as an earlier one, as parts of SHA-256 digests. Receipts store these.
 *
 * @param high the first 64 bits of the key's digest
 * @param low its next 64 bits
 * @param body the first 64 bits of the body's digest
 * @param mayRepeat false if the source knows that it has not delivered this message before. The message then gets a
 *     receipt, and is stored whatever receipts there are
 */
public record IdempotencyKey(long high, long low, long body, boolean mayRepeat) {
    // Stands in the place of a body's digest, and so marks a webhook's key wherever keys are stored: "WEBHOOK1" in
    // ASCII.
    private static final long ANY_BODY = 0x574542484f4f4b31L;

    public IdempotencyKey(long high, long low, long body) {
        this(high, low, body, true);
    }

    /** A key that may be used for only one body. A sender that uses it with another body has made a mistake. */
    public static IdempotencyKey ofKeyAndBody(String key, byte[] body) {
        return ofKeyAndBody(key, ByteBuffer.wrap(body));
    }

    /** The same for the buffer's remaining bytes. */
    public static IdempotencyKey ofKeyAndBody(String key, ByteBuffer body) {
        return of("key:" + key, sha256(body).getLong());
    }

    /** A key under which messages are the same only if both their ids and their bodies are. */
    public static IdempotencyKey ofIdAndBody(String id, byte[] body) {
        long bodyDigest = sha256(ByteBuffer.wrap(body)).getLong();
        return of("id:" + bodyDigest + ":" + id, bodyDigest);
    }

    /** The key of a webhook's delivery, which makes a repeat whatever its body is. A table keeps it for days. */
    public static IdempotencyKey ofDelivery(String id) {
        return of("delivery:" + id, ANY_BODY);
    }

    boolean isOfDelivery() {
        return body == ANY_BODY;
    }

    /** This key for a message that is delivered for the first time. */
    public IdempotencyKey ofFirstDelivery() {
        return new IdempotencyKey(high, low, body, false);
    }

    /** This key as a receipt stores it, which is also the form in which a repeated message looks the receipt up. */
    public IdempotencyKey ofRepeat() {
        return mayRepeat ? this : new IdempotencyKey(high, low, body);
    }

    /** This key without its body's digest, so that messages with the same key are equal whatever their bodies. */
    public IdempotencyKey name() {
        return new IdempotencyKey(high, low, 0);
    }

    private static IdempotencyKey of(String text, long body) {
        ByteBuffer digest = sha256(ByteBuffer.wrap(text.getBytes(UTF_8)));
        return new IdempotencyKey(digest.getLong(), digest.getLong(), body);
    }

    private static ByteBuffer sha256(ByteBuffer bytes) {
        return ByteBuffer.wrap(DigestUtils.digest(DigestUtils.getSha256Digest(), bytes));
    }
}
