package dev.firn.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** Relays TCP to a port on loopback, shows what clients send, and breaks one connection at a chosen request. */
public final class FaultyProxy implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final AtomicReference<Fault> armed = new AtomicReference<>();
    private final int target;
    private volatile Consumer<String> watcher = sent -> {};

    /** Without a {@code release}, the request is delivered at once and the client gets {@code reply} for an answer. */
    private record Fault(String trigger, String reply, CompletableFuture<Void> release) {}

    public FaultyProxy(int target) throws IOException {
        this.target = target;
        threads.submit(this::accept);
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** Shows each piece that a client sends, a character for a byte. */
    public void watch(Consumer<String> sent) {
        watcher = sent;
    }

    /** The next request that holds this text reaches the server, and its connection breaks when the reply comes. */
    public void loseReplyTo(String trigger) {
        replaceReplyTo(trigger, "");
    }

    /** The same, but the client first gets this reply instead. */
    public void replaceReplyTo(String trigger, String reply) {
        armed.set(new Fault(trigger, reply, null));
    }

    /** The next request that holds this text loses its client at once, and reaches the server when the result is run. */
    public Runnable delay(String trigger) {
        CompletableFuture<Void> release = new CompletableFuture<>();
        armed.set(new Fault(trigger, "", release));
        return () -> release.complete(null);
    }

    /** Breaks every connection that is open now. New ones work. */
    public void breakConnections() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private Void accept() throws IOException {
        while (true) {
            Socket client = listener.accept();
            Socket server = new Socket(InetAddress.getLoopbackAddress(), target);
            client.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            sockets.addAll(List.of(client, server));
            AtomicReference<Fault> struck = new AtomicReference<>();
            threads.submit(() -> relayRequests(client, server, struck));
            threads.submit(() -> relayReplies(server, client, struck));
        }
    }

    private Void relayRequests(Socket client, Socket server, AtomicReference<Fault> struck) throws Exception {
        byte[] buffer = new byte[1 << 16];
        for (int count; (count = client.getInputStream().read(buffer)) > 0; ) {
            String sent = new String(buffer, 0, count, StandardCharsets.ISO_8859_1);
            watcher.accept(sent);
            Fault fault = armed.get();
            if (fault != null && sent.contains(fault.trigger()) && armed.compareAndSet(fault, null)) {
                struck.set(fault);
                if (fault.release() != null) {
                    client.close();
                    fault.release().get();
                }
            }
            server.getOutputStream().write(buffer, 0, count);
        }
        server.shutdownOutput();
        return null;
    }

    private Void relayReplies(Socket server, Socket client, AtomicReference<Fault> struck) throws IOException {
        try (server;
                client) {
            byte[] buffer = new byte[1 << 16];
            for (int count; (count = server.getInputStream().read(buffer)) > 0; ) {
                if (struck.get() != null) {
                    client.getOutputStream().write(struck.get().reply().getBytes(StandardCharsets.ISO_8859_1));
                    break;
                }
                client.getOutputStream().write(buffer, 0, count);
            }
        }
        return null;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        breakConnections();
        threads.shutdownNow();
    }
}
