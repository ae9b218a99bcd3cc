package dev.firn.decode;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.firn.batch.Limits;
import dev.firn.batch.Message;
import dev.firn.batch.Reservation;
import dev.firn.schema.Layout;
import dev.firn.schema.Target;
import java.util.List;
import org.apache.iceberg.Schema;
import org.springframework.stereotype.Component;

/** Turns messages into rows. Each value is stored exactly, or its record is a bad record. Thread-safe; does no I/O. */
@Component
public final class Decoder {
    private static final int CACHED_FIELDS = 50_000;

    private final Limits limits;
    private final Formats formats;
    private final LoadingCache<Schema, Layout> layouts = Caffeine.newBuilder()
            .weakKeys()
            .maximumWeight(CACHED_FIELDS)
            .<Schema, Layout>weigher((schema, layout) -> layout.size())
            .executor(Runnable::run)
            .build(Layout::new);

    public Decoder(Limits limits) {
        this.limits = limits;
        this.formats = new Formats(limits);
    }

    /**
     * Decodes all messages into one batch, inferring new columns over all of them.
     *
     * @param memory is left charged with the result alone, or with nothing more if this throws. No other thread may use
     *     it meanwhile
     * @throws dev.firn.batch.TooLargeException if the result or the work for it is past a limit
     * @throws dev.firn.batch.BudgetFullException if the memory for it is not free now
     */
    public Decoded decode(Target target, List<Message> messages, Reservation memory) {
        long before = memory.bytes();
        try {
            return new Decoding(target, messages, formats, limits, memory).run(layouts.get(target.schema()));
        } catch (RuntimeException e) {
            memory.shrinkTo(before);
            throw e;
        }
    }
}
