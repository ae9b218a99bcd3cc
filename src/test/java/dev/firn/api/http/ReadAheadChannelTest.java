package dev.firn.api.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import org.apache.tomcat.util.net.SocketBufferHandler;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReadAheadChannelTest {
    private final BlockingQueue<ByteBuffer> buffers = ReadAheadChannel.newBuffers();
    private final int allBuffers = buffers.size();
    private final ReadAheadChannel channel = new ReadAheadChannel(new SocketBufferHandler(0, 0, false), buffers);

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void givesEveryByteInOrderWithOrWithoutAFreeBuffer(boolean hasBuffers) throws IOException {
        if (!hasBuffers) {
            buffers.clear();
        }
        Random random = new Random(1);
        byte[] sent = new byte[2_000_000];
        random.nextBytes(sent);
        ByteBuffer unsent = ByteBuffer.wrap(sent);
        ByteBuffer received = ByteBuffer.allocate(sent.length + 1);
        try (SocketChannel client = connect()) {
            client.configureBlocking(false);
            do {
                if (unsent.position() < sent.length
                        && client.write(unsent.limit(Math.min(sent.length, unsent.position() + random.nextInt(20_000))))
                                >= 0
                        && unsent.position() == sent.length) {
                    client.shutdownOutput();
                }
                received.limit(Math.min(received.capacity(), received.position() + 1 + random.nextInt(8192)));
            } while (channel.read(received) >= 0);
        }

        assertThat(Arrays.copyOf(received.array(), received.position())).isEqualTo(sent);
        assertThat(buffers).hasSize(hasBuffers ? allBuffers : 0);
        channel.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void nextConnectionGetsNoByteOfTheLast(boolean isClosedFirst) throws IOException {
        try (SocketChannel client = connect();
                SocketChannel server = channel.getIOChannel()) {
            client.write(ByteBuffer.allocate(1000));
            await().until(() -> channel.read(ByteBuffer.allocate(10)) > 0 && buffers.size() < allBuffers);
            if (isClosedFirst) {
                channel.close();
                assertThat(buffers).hasSize(allBuffers);
            }
        }

        try (SocketChannel next = connect()) {
            assertThat(channel.read(ByteBuffer.allocate(10))).isZero();
            assertThat(buffers).hasSize(allBuffers);
            channel.close();
        }
    }

    private SocketChannel connect() throws IOException {
        try (ServerSocketChannel listener = ServerSocketChannel.open().bind(new InetSocketAddress("127.0.0.1", 0))) {
            SocketChannel client = SocketChannel.open(listener.getLocalAddress());
            SocketChannel server = listener.accept();
            server.configureBlocking(false);
            channel.reset(server, null);
            return client;
        }
    }
}
