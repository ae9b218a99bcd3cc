package dev.firn.api.http;

import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import org.apache.coyote.Processor;
import org.apache.tomcat.util.net.NioChannel;
import org.apache.tomcat.util.net.NioEndpoint;
import org.apache.tomcat.util.net.SocketBufferHandler;
import org.apache.tomcat.util.net.SocketEvent;
import org.apache.tomcat.util.net.SocketProcessorBase;
import org.apache.tomcat.util.net.SocketWrapperBase;
import org.jspecify.annotations.Nullable;

/** Tomcat's endpoint, whose tasks reach its thread pool through a {@link RequestScheduler}. */
final class ScheduledEndpoint extends NioEndpoint {
    private static final int SHORT_TASKS_PER_PROCESSOR = 2;

    private record Scheduling(RequestScheduler scheduler, ScheduledExecutorService timer) {}

    private final BlockingQueue<ByteBuffer> readAheadBuffers = ReadAheadChannel.newBuffers();

    // Null unless Tomcat's own pool runs.
    private volatile @Nullable Scheduling scheduling;

    @Override
    protected NioChannel createChannel(SocketBufferHandler handler) {
        return isSSLEnabled() ? super.createChannel(handler) : new ReadAheadChannel(handler, readAheadBuffers);
    }

    /**
     * A timeout may arrive after its request has ended. Tomcat 11.0.27 then ignores it, but also forgets the request that the
     * connection has by now, and takes the rest of its body for a new request. So such a timeout does not reach Tomcat.
     */
    @Override
    protected SocketProcessorBase<NioChannel> createSocketProcessor(
            SocketWrapperBase<NioChannel> socket, SocketEvent first) {
        return new SocketProcessor(socket, first) {
            @Override
            protected void doRun() {
                if (event != SocketEvent.TIMEOUT || awaitsTimeout(socketWrapper)) {
                    super.doRun();
                }
            }
        };
    }

    @Override
    public void createExecutor() {
        super.createExecutor();
        ScheduledExecutorService timer = ThreadPools.requestTimer();
        int maxShortTasks = SHORT_TASKS_PER_PROCESSOR * Runtime.getRuntime().availableProcessors();
        scheduling = new Scheduling(
                new RequestScheduler(super.getExecutor(), getMaxThreads(), maxShortTasks, timer, Ticker.SYSTEM), timer);
    }

    @Override
    public void shutdownExecutor() {
        Scheduling ending = scheduling;
        scheduling = null;
        super.shutdownExecutor();
        if (ending != null) {
            ending.timer().shutdownNow();
        }
    }

    @Override
    public Executor getExecutor() {
        Scheduling now = scheduling;
        return now == null ? super.getExecutor() : now.scheduler()::proceed;
    }

    @Override
    public boolean processSocket(SocketWrapperBase<NioChannel> socket, SocketEvent event, boolean dispatch) {
        Scheduling now = scheduling;
        if (now == null || !dispatch || socket == null || socket.getCurrentProcessor() != null) {
            return super.processSocket(socket, event, dispatch);
        }
        try {
            now.scheduler().begin(() -> {
                if (!super.processSocket(socket, event, false)) {
                    socket.close();
                }
            });
            return true;
        } catch (RejectedExecutionException stopping) {
            return false;
        }
    }

    /** The caller holds the connection's lock. */
    private static boolean awaitsTimeout(SocketWrapperBase<?> socket) {
        return socket.getCurrentProcessor() instanceof Processor processor
                && (processor.isAsync() ? processor.checkAsyncTimeoutGeneration() : processor.isUpgrade());
    }
}
