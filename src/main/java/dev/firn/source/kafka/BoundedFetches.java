package dev.firn.source.kafka;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.Iterator;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.internals.ClassicKafkaConsumer;
import org.apache.kafka.clients.consumer.internals.CompletedFetch;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.springframework.util.ReflectionUtils;

/**
 * Has a consumer expand compressed batches with {@link BoundedRecords}. By itself it allocates whatever size a record
 * declares, before any deserializer sees it, and it has no setting or interface to limit that. So this takes the place of
 * the private queue in which its fetches wait. With a client whose fields differ, no route starts to read.
 */
final class BoundedFetches extends ConcurrentLinkedQueue<CompletedFetch> {
    private final Field batchesField = fieldOf(CompletedFetch.class, "batches");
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
            if (!batch.isCompressed()) {
                return batch;
            }
            return (RecordBatch) Proxy.newProxyInstance(
                    RecordBatch.class.getClassLoader(),
                    new Class<?>[] {RecordBatch.class},
                    (proxy, method, arguments) -> {
                        if (method.getName().equals("streamingIterator")) {
                            BufferSupplier buffers = (BufferSupplier) arguments[0];
                            // In the format from before Kafka 0.11, too large a record fails the poll, which pauses the
                            // route.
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

    /** Must come before the consumer's first poll. */
    static void install(KafkaConsumer<?, ?> consumer, long maxRecordBytes) {
        Object delegate = read(consumer, "delegate");
        Object buffer =
                read(delegate instanceof ClassicKafkaConsumer ? read(delegate, "fetcher") : delegate, "fetchBuffer");
        ReflectionUtils.setField(fieldOf(buffer.getClass(), "completedFetches"), buffer, new BoundedFetches((int)
                Math.min(maxRecordBytes, Integer.MAX_VALUE - 16)));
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

    private static Object read(Object owner, String name) {
        return Objects.requireNonNull(ReflectionUtils.getField(fieldOf(owner.getClass(), name), owner));
    }

    private static Field fieldOf(Class<?> type, String name) {
        Field field = ReflectionUtils.findField(type, name);
        if (field == null) {
            throw new IllegalStateException(
                    "Cannot limit the size of messages, as %s has no field %s: use the Kafka client that Firn comes with"
                            .formatted(type.getName(), name));
        }
        ReflectionUtils.makeAccessible(field);
        return field;
    }
}
