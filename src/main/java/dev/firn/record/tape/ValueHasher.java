package dev.firn.record.tape;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import javax.crypto.Mac;
import javax.crypto.ShortBufferException;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;

/** Replaces values by the hexadecimal HMAC-SHA256 of their text. One thread at a time may use it. */
public final class ValueHasher {
    private static final int HASH_BYTES = 32;
    private static final byte[] DIGITS = "0123456789abcdef".getBytes(UTF_8);

    private final Mac mac;
    private final Reservation memory;
    private final byte[] hash = new byte[HASH_BYTES];

    public ValueHasher(String key, Reservation memory) {
        this.mac = HmacUtils.getInitializedMac(HmacAlgorithms.HMAC_SHA_256, key.getBytes(UTF_8));
        this.memory = memory;
    }

    /** The text of a number or a time is what a {@code string} column would get, and that of an object is its JSON. */
    void add(Tape from, int token, Tape to) {
        TokenType kind = from.kind(token);
        switch (kind) {
            case TEXT, CELL, NUMBER, BINARY -> mac.update(from.bytes(token), from.from(token), from.length(token));
            case OBJECT, ARRAY -> {
                try (ScopedReservation json = new ScopedReservation(memory)) {
                    json.grow(from.jsonLength(token));
                    mac.update(from.toJson(token));
                }
            }
            default -> mac.update(TapeJsonWriter.plain(kind, from.number(token)).getBytes(UTF_8));
        }
        try {
            mac.doFinal(hash, 0);
        } catch (ShortBufferException e) {
            throw new IllegalStateException(e);
        }
        int start = to.reserve(2 * HASH_BYTES);
        byte[] text = to.scratch();
        for (int at = 0; at < HASH_BYTES; at++) {
            text[start + 2 * at] = DIGITS[(hash[at] >> 4) & 0xf];
            text[start + 2 * at + 1] = DIGITS[hash[at] & 0xf];
        }
        to.add(TokenType.TEXT, text, start, start + 2 * HASH_BYTES, Tape.HASHED);
    }
}
