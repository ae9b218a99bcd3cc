package dev.firn.source.postgres;

import java.io.IOException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Objects;
import org.postgresql.copy.CopyOut;
import org.postgresql.core.PGStream;
import org.springframework.beans.DirectFieldAccessor;

/**
 * Reads the messages of a {@code COPY} or a replication stream into one buffer. The driver's own API allocates an array of
 * whatever size the server names, which can be a gigabyte. So this takes data messages straight from the driver's stream,
 * and leaves all others to the driver.
 */
final class CopyMessages {
    private static final int DATA = 'd';
    private static final int USUAL_BYTES = 64 << 10;

    private final PGStream stream;
    private final CopyOut copy;
    private final int maxBytes;
    private byte[] buffer = new byte[USUAL_BYTES];
    private int length;

    CopyMessages(SourceConnection connection, CopyOut copy, int maxBytes) throws SQLException {
        this.stream = (PGStream) Objects.requireNonNull(
                new DirectFieldAccessor(connection.driver().getQueryExecutor()).getPropertyValue("pgStream"));
        this.copy = copy;
        this.maxBytes = maxBytes;
        // With TLS only a read shows whether a message has come, and by default the driver tries that once a second.
        stream.setMinStreamAvailableCheckDelay(0);
    }

    /** Whether {@link #next} would find a message without waiting. */
    boolean isPending() throws SQLException {
        try {
            return stream.hasMessagePending();
        } catch (IOException e) {
            throw broken(e);
        }
    }

    /** Waits for the next message. Returns false if the server has ended the copy. */
    boolean next() throws SQLException {
        try {
            if (stream.peekChar() != DATA) {
                return nextByDriver();
            }
            stream.receiveChar();
            length = stream.receiveInteger4() - Integer.BYTES;
            int kept = isOversized() ? Math.min(length, USUAL_BYTES) : length;
            if (kept > buffer.length || (kept <= USUAL_BYTES && buffer.length > USUAL_BYTES)) {
                buffer = new byte[Math.max(kept, USUAL_BYTES)];
            }
            stream.receive(buffer, 0, kept);
            stream.skip(length - kept);
            return true;
        } catch (IOException e) {
            throw broken(e);
        }
    }

    /** Valid until the next message is read. */
    byte[] bytes() {
        return buffer;
    }

    int length() {
        return length;
    }

    /** Whether the message is past the limit, so that {@link #bytes} holds only its start. */
    boolean isOversized() {
        return length > maxBytes;
    }

    void send(byte[] message) throws SQLException {
        try {
            stream.sendChar(DATA);
            stream.sendInteger4(Integer.BYTES + message.length);
            stream.send(message);
            stream.flush();
        } catch (IOException e) {
            throw broken(e);
        }
    }

    /** An error throws here. After a notice, the driver goes on to the next data message. */
    private boolean nextByDriver() throws SQLException {
        byte[] message = copy.readFromCopy();
        if (message != null) {
            buffer = Arrays.copyOf(message, Math.max(message.length, USUAL_BYTES));
            length = message.length;
        }
        return message != null;
    }

    private static SQLException broken(IOException cause) {
        return new SQLException("The connection to PostgreSQL has failed", "08006", cause);
    }
}
