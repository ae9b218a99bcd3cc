package dev.firn.source.kafka;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.Iterator;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.internals.ClassicKafkaConsumer;
import org.apache.kafka.clients.consumer.internals.CompletedFetch;
import org.apache.kafka.common.memory.MemoryPool;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.springframework.util.ReflectionUtils;

/**
 * Has a consumer read batches with {@link BoundedRecords}. By itself it allocates whatever size a record declares, before
 * any deserializer sees it. So this takes the place of the private queue in which its fetches wait, and a {@link
 * SpillingMemoryPool} that of its pool. With a client whose fields differ, no route starts to read.
 */
final class BoundedFetches extends ConcurrentLinkedQueue<CompletedFetch> {
    // Several brokers may answer at once, and their responses lie beside the largest record.
    private static final int RECORD_TO_RESPONSE_LIMIT = 4;

    private final Field batchesField = ClientFields.find(CompletedFetch.class, "batches");
    private final int maxRecordBytes;

    /** The batches of one partition's fetch. */
    private record BoundedBatches(Iterator<?> batches, int maxRecordBytes) implements Iterator<RecordBatch> {
        @Override
        public boolean hasNext() {
            return batches.hasNext();
        }

        @Override
        public RecordBatch next() {
            RecordBatch batch = (RecordBatch) batches.next();
            if (!BoundedRecords.mayExceed(batch, maxRecordBytes)) {
                return batch;
            }
            return (RecordBatch) Proxy.newProxyInstance(
                    RecordBatch.class.getClassLoader(),
                    new Class<?>[] {RecordBatch.class},
                    (proxy, method, arguments) -> {
                        if (method.getName().equals("streamingIterator")) {
                            BufferSupplier buffers = (BufferSupplier) arguments[0];
                            // A batch in the format from before Kafka 0.11 is left to the client. A record that is too
                            // large then fails the poll, which pauses the route.
                            return batch instanceof DefaultRecordBatch current
                                    ? new BoundedRecords(current, buffers, maxRecordBytes)
                                    : batch.streamingIterator(buffers, maxRecordBytes);
                        }
                        try {
                            return method.invoke(batch, arguments);
                        } catch (InvocationTargetException e) {
                            throw e.getTargetException();
                        }
                    });
        }
    }

    private BoundedFetches(int maxRecordBytes) {
        this.maxRecordBytes = maxRecordBytes;
    }

    /** Must come before the consumer's first poll. The heap for responses is shared among so many consumers. */
    static void install(KafkaConsumer<?, ?> consumer, long maxRecordBytes, int consumers) {
        Object delegate = ClientFields.read(consumer, "delegate");
        boolean classic = delegate instanceof ClassicKafkaConsumer;
        Object buffer = ClientFields.read(classic ? ClientFields.read(delegate, "fetcher") : delegate, "fetchBuffer");
        ClientFields.write(
                buffer, "completedFetches", new BoundedFetches((int) Math.min(maxRecordBytes, Integer.MAX_VALUE - 16)));
        Object network = classic
                ? ClientFields.read(delegate, "client")
                : ClientFields.read(delegate, "applicationEventHandler", "networkThread", "networkClientDelegate");
        usePool(
                (Selector) ClientFields.read(network, "client", "selector"),
                new SpillingMemoryPool(maxRecordBytes / RECORD_TO_RESPONSE_LIMIT / consumers));
    }

    private static void usePool(Selector selector, MemoryPool pool) {
        ClientFields.write(selector, "memoryPool", pool);
        // With group.protocol=consumer, a thread of the client's own may have opened connections already.
        selector.channels().forEach(channel -> ClientFields.write(channel, "memoryPool", pool));
    }

    /** The consumer adds each fetch here, and again if it finds the partition paused. */
    @Override
    public boolean addAll(Collection<? extends CompletedFetch> fetches) {
        for (CompletedFetch fetch : fetches) {
            if (ReflectionUtils.getField(batchesField, fetch) instanceof Iterator<?> batches
                    && !(batches instanceof BoundedBatches)) {
                ReflectionUtils.setField(batchesField, fetch, new BoundedBatches(batches, maxRecordBytes));
            }
        }
        return super.addAll(fetches);
    }
}
