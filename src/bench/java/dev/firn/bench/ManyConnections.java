package dev.firn.bench;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.List;

/**
 * Posts small bodies over many open connections, from one thread. A client library with a thread for each connection takes a
 * third of the machine, which the server then lacks. This relies on each request and each reply fitting one packet.
 */
final class ManyConnections implements AutoCloseable {
    private static final long PATIENCE_MILLIS = 60_000;

    private final Selector selector = Selector.open();
    private final ByteBuffer reply = ByteBuffer.allocate(8 << 10);
    private final List<byte[]> requests;
    private int sent;
    private int answered;

    ManyConnections(URI records, int connections, List<Body> bodies) throws IOException {
        this.requests = bodies.stream().map(body -> request(records, body)).toList();
        for (int i = 0; i < connections; i++) {
            SocketChannel.open(new InetSocketAddress(records.getHost(), records.getPort()))
                    .configureBlocking(false)
                    .register(selector, SelectionKey.OP_READ);
        }
    }

    /** Posts each body once, and gives the milliseconds that each reply took. Any reply but a 200 ends the run. */
    Samples postAll() throws IOException {
        Samples waits = new Samples();
        sent = 0;
        answered = 0;
        for (SelectionKey connection : selector.keys()) {
            sendNext(connection);
        }
        while (answered < requests.size()) {
            if (selector.select(PATIENCE_MILLIS) == 0) {
                throw new IOException("Cannot wait any longer for a reply");
            }
            for (SelectionKey connection : selector.selectedKeys()) {
                readReply(connection);
                waits.add((System.nanoTime() - (Long) connection.attachment()) / 1e6);
                sendNext(connection);
            }
            selector.selectedKeys().clear();
        }
        return waits;
    }

    @Override
    public void close() throws IOException {
        for (SelectionKey connection : selector.keys()) {
            connection.channel().close();
        }
        selector.close();
    }

    private void sendNext(SelectionKey connection) throws IOException {
        if (sent < requests.size()) {
            byte[] request = requests.get(sent++);
            connection.attach(System.nanoTime());
            int written = ((SocketChannel) connection.channel()).write(ByteBuffer.wrap(request));
            Run.requireEqual("count of bytes written", written, request.length);
        }
    }

    private void readReply(SelectionKey connection) throws IOException {
        ((SocketChannel) connection.channel()).read(reply.clear());
        String text = new String(reply.array(), 0, reply.position(), ISO_8859_1);
        if (!text.startsWith("HTTP/1.1 200") || !text.endsWith("}")) {
            throw new IOException("Cannot go on after this reply: " + text);
        }
        answered++;
    }

    private static byte[] request(URI records, Body body) {
        return "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s"
                .formatted(
                        records.getPath(),
                        records.getAuthority(),
                        body.type(),
                        body.bytes().length,
                        new String(body.bytes(), ISO_8859_1))
                .getBytes(ISO_8859_1);
    }
}
