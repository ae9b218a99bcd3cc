package dev.firn.source.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.postgres.CopyTextReader;
import java.util.Arrays;

/** Writes lines as {@link CopyTextReader} reads them, so that changes and copied rows are decoded in one way. */
final class CopyLine {
    private static final int USUAL_BYTES = 1024;

    private byte[] bytes = new byte[USUAL_BYTES];
    private int length;

    void add(byte[] value, int from, int count) {
        int escapes = 0;
        for (int at = from; at < from + count; at++) {
            escapes += value[at] == '\\' || value[at] == '\t' || value[at] == '\n' ? 1 : 0;
        }
        reserve(count + escapes + 1);
        if (escapes == 0) {
            System.arraycopy(value, from, bytes, length, count);
            length += count;
        } else {
            addEscaped(value, from, count);
        }
        bytes[length++] = '\t';
    }

    void add(String value) {
        byte[] text = value.getBytes(UTF_8);
        add(text, 0, text.length);
    }

    void addNull() {
        addMarker('N');
    }

    void addUnchanged() {
        addMarker('U');
    }

    /** Ends a line of at least one cell, and begins the next. */
    byte[] finish() {
        bytes[length - 1] = '\n';
        byte[] line = Arrays.copyOf(bytes, length);
        bytes = bytes.length > 8 * USUAL_BYTES ? new byte[USUAL_BYTES] : bytes;
        length = 0;
        return line;
    }

    private void addEscaped(byte[] value, int from, int count) {
        for (int at = from; at < from + count; at++) {
            byte next = value[at];
            if (next == '\\' || next == '\t' || next == '\n') {
                bytes[length++] = '\\';
            }
            bytes[length++] = next == '\t' ? (byte) 't' : next == '\n' ? (byte) 'n' : next;
        }
    }

    private void addMarker(char letter) {
        reserve(3);
        bytes[length++] = '\\';
        bytes[length++] = (byte) letter;
        bytes[length++] = '\t';
    }

    private void reserve(int more) {
        if (length + more > bytes.length) {
            bytes = Arrays.copyOf(bytes, length + more + Math.max(USUAL_BYTES, length / 2));
        }
    }
}
