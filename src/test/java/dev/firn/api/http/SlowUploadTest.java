package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.RunningFirn;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.tomcat.util.net.SocketEvent;
import org.apache.tomcat.util.net.SocketWrapperBase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.tomcat.TomcatWebServer;
import org.springframework.test.util.ReflectionTestUtils;

/** Bodies that arrive slowly, over sockets of the test's own, at a server with few threads. */
class SlowUploadTest {
    private static final int THREADS = 2;
    private static final String APPEND = "POST /v1/tables/web.slow/records";

    private static RunningFirn firn;

    private final List<Socket> sockets = new ArrayList<>();

    @BeforeAll
    static void start(@TempDir Path directory) {
        firn = new RunningFirn(
                directory,
                "server.tomcat.threads.max=" + THREADS,
                "server.tomcat.threads.min-spare=1",
                "firn.limits.upload-time=3s",
                "firn.limits.request-size=3MB",
                "firn.limits.buffer=4MB");
        json(firn.send("POST", "/v1/tables/web.slow/records", "{\"id\":0}"), 200);
    }

    @AfterEach
    void clientsThatLeaveHoldNoMemory() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
        await().until(() -> usedBytes() == 0);
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @Test
    void slowBodiesHoldNoThreadAndEndAtTheUploadTime() throws IOException {
        List<Socket> unanswered = new ArrayList<>();
        List<Socket> refused = new ArrayList<>();
        for (int i = 0; i <= THREADS; i++) {
            unanswered.add(begin(APPEND, "Content-Length: 100", "{"));
            unanswered.add(begin(APPEND, "Transfer-Encoding: chunked", "5\r\n{"));
            unanswered.add(begin("PUT /v1/tables/web.slow", "Content-Length: 100", "{"));
            unanswered.add(begin("POST /v1/tables/web.slow/verify", "Content-Length: 100", "{"));
            refused.add(begin("POST /v1/tables/web.slow/records?on-error=skip", "Content-Length: 100", "{"));
            refused.add(begin(APPEND, "Content-Length: 5000000", "{"));
            refused.add(begin("POST /nowhere", "Content-Length: 100", "{"));
        }

        json(firn.send("GET", "/actuator/health/liveness", ""), 200);

        for (Socket socket : unanswered) {
            assertThat(socket.getInputStream().available())
                    .as("a reply before that of the probe")
                    .isZero();
        }
        for (Socket socket : unanswered) {
            assertThat(untilClosed(socket)).startsWith("HTTP/1.1 408").contains("firn.limits.upload-time");
        }
        for (Socket socket : refused) {
            assertThat(untilClosed(socket)).containsPattern("^HTTP/1.1 (400|404|413)");
        }
    }

    @Test
    void clientsThatDoNotReadTheirRepliesLeaveThreadsForProbesAndWrites() throws IOException {
        json(firn.send("POST", "/v1/tables/web.wide/records", "{\"text\":\"" + "a".repeat(100_000) + "\"}"), 200);
        // A client whose requests meet this one's is refused and holds no thread, so another follows.
        await().until(() -> {
            boolean refused = firn.send("GET", "/v1/tables", "").statusCode() == 429;
            askWithoutReading();
            return refused;
        });
        for (int i = 0; i < THREADS; i++) {
            askWithoutReading();
        }

        json(firn.send("GET", "/actuator/health/liveness", ""), 200);
        json(firn.send("POST", "/v1/tables/web.slow/records", "{\"id\":1}"), 200);
    }

    @Test
    void onlyWhatHasArrivedIsCharged() throws IOException {
        begin(APPEND, "Content-Length: 3000000", " ".repeat(600_000));

        await().until(() -> usedBytes() >= 600_000);

        assertThat(usedBytes()).isLessThan(600_000 + (256 << 10));
    }

    @Test
    void bodiesInPartsAreReadWholeAndTheConnectionGoesOn() throws IOException {
        Socket socket = begin(APPEND, "Transfer-Encoding: chunked", "6\r\n{\"id\":\r\n");
        await().until(() -> usedBytes() > 0);

        write(
                socket,
                "2\r\n7}\r\n0\r\n\r\n" + head("POST /nowhere", "Content-Length: 20000") + " ".repeat(20_000)
                        + head("PUT /v1/tables/web.parts", "Connection: close\r\nContent-Length: 30002")
                        + " ".repeat(30_000) + "{}");

        assertThat(untilClosed(socket))
                .containsSubsequence("HTTP/1.1 200", "\"accepted\":1", "HTTP/1.1 404", "HTTP/1.1 201");
    }

    @Test
    void timeoutOfAnEarlierRequestLeavesAnUploadAlone() throws IOException {
        Socket socket = begin(APPEND, "Connection: close\r\nContent-Length: 8", "{\"id\":");
        await().until(() -> usedBytes() > 0);

        connectionOf(socket).processSocket(SocketEvent.TIMEOUT, false);
        write(socket, "8}");

        assertThat(untilClosed(socket)).startsWith("HTTP/1.1 200").contains("\"accepted\":1");
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void clientThatResetsItsConnectionLeavesNoWarning(CapturedOutput log) throws IOException {
        Socket socket = begin(APPEND, "Content-Length: 100", "{");
        await().until(() -> usedBytes() > 0);
        SocketWrapperBase<?> connection = connectionOf(socket);

        socket.setSoLinger(true, 0);
        socket.close();
        await().until(connection::isClosed);

        assertThat(log).doesNotContain("WARN");
    }

    @Test
    void bodyThatIsRefusedHalfwayIsTakenToItsEnd() throws IOException {
        String chunk = "100000\r\n" + " ".repeat(1 << 20) + "\r\n";

        Socket append = begin(APPEND, "Transfer-Encoding: chunked", chunk.repeat(12) + "0\r\n\r\n");
        Socket declare = begin("PUT /v1/tables/web.slow", "Transfer-Encoding: chunked", chunk.repeat(2) + "0\r\n\r\n");

        assertThat(untilClosed(append)).startsWith("HTTP/1.1 413").contains("firn.limits.request-size");
        assertThat(untilClosed(declare)).startsWith("HTTP/1.1 413").contains("1 MB");
    }

    @Test
    void wronglyFramedBodyIsA400() throws IOException {
        assertThat(untilClosed(begin(APPEND, "Transfer-Encoding: chunked", "zz\r\n")))
                .startsWith("HTTP/1.1 400")
                .contains("Invalid chunked body");
    }

    private void askWithoutReading() throws IOException {
        Socket socket = new Socket();
        sockets.add(socket);
        socket.setReceiveBufferSize(1024);
        socket.connect(new InetSocketAddress(
                InetAddress.getLoopbackAddress(), firn.uri("/").getPort()));
        write(socket, head("GET /v1/tables/web.wide/records", "Accept: */*").repeat(100));
    }

    private static SocketWrapperBase<?> connectionOf(Socket client) {
        TomcatWebServer server = (TomcatWebServer) firn.webServer();
        ScheduledEndpoint endpoint = ReflectionTestUtils.invokeMethod(
                server.getTomcat().getConnector().getProtocolHandler(), "getEndpoint");
        return endpoint.getConnections().stream()
                .filter(each -> each.getRemotePort() == client.getLocalPort())
                .findAny()
                .orElseThrow();
    }

    private static long usedBytes() {
        return firn.bean(MemoryBudget.class).usedBytes();
    }

    private Socket begin(String request, String header, String body) throws IOException {
        Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), firn.uri("/").getPort());
        sockets.add(socket);
        socket.setSoTimeout(20_000);
        write(socket, head(request, header) + body);
        return socket;
    }

    private static String head(String request, String header) {
        return request + " HTTP/1.1\r\nHost: 127.0.0.1\r\n" + header + "\r\n\r\n";
    }

    private static void write(Socket socket, String text) throws IOException {
        socket.getOutputStream().write(text.getBytes(UTF_8));
    }

    private static String untilClosed(Socket socket) throws IOException {
        return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
}
