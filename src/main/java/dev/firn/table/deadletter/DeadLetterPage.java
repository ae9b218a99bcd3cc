package dev.firn.table.deadletter;

import dev.firn.record.format.InputFormat;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The first letters of a range of ids, as many as fit in a few megabytes, and at least one. Letters may be added in any
 * order. Closing the page returns its memory.
 */
public final class DeadLetterPage implements AutoCloseable {
    private static final long MAX_BYTES = 4 << 20;

    private final long after;
    private final VoidLetters voidLetters;
    private final long maxBytes;
    private final Reservation memory;
    private final NavigableMap<Long, DeadLetter.Numbered> letters = new TreeMap<>();
    // For each letter whose context another row holds, the id of that row.
    private final NavigableMap<Long, Long> contextIds = new TreeMap<>();
    private final Map<String, String> contexts = new HashMap<>();
    private long through;

    DeadLetterPage(long after, long through, VoidLetters voidLetters, MemoryBudget budget) {
        this.voidLetters = voidLetters;
        this.after = after;
        this.through = through;
        this.maxBytes = Math.min(MAX_BYTES, OfBudget.DEAD_LETTER_PAGE.of(budget));
        this.memory = budget.reserve();
    }

    /** The letters in the order of their ids, less those that a rollback has made void. */
    public List<DeadLetter.Numbered> letters() {
        return letters.values().stream()
                .filter(each -> !voidLetters.contains(each.commit()))
                .toList();
    }

    List<DeadLetter.Numbered> withVoidLetters() {
        return List.copyOf(letters.values());
    }

    /** The id up to which the page has every letter of its range. */
    public long through() {
        return through;
    }

    /** What the letters take of the heap, until the page is closed. */
    public long bytes() {
        return memory.bytes();
    }

    @Override
    public void close() {
        memory.close();
    }

    long after() {
        return after;
    }

    boolean wants(long id) {
        return id > after && id <= through && !letters.containsKey(id);
    }

    /** Whether the page needs no further letter with an id from {@code from} up to {@code to}, both included. */
    boolean hasAll(long from, long to) {
        long first = Math.max(from, after + 1);
        long last = Math.min(to, through);
        return first > last
                || (letters.size() > last - first
                        && letters.subMap(first, true, last, true).size() > last - first);
    }

    /** Adds a letter that the page {@link #wants}. {@code contextId} is the id of the row that holds its context, or 0. */
    void add(DeadLetter.Numbered numbered, long contextId) {
        long id = numbered.id();
        DeadLetter letter = numbered.letter();
        memory.grow(letter.bytesWithoutContext());
        letters.put(id, numbered.with(withContext(letter, letter.raw().context())));
        if (contextId != 0) {
            contextIds.put(id, contextId);
        }
        while (memory.bytes() > maxBytes && letters.size() > 1) {
            Map.Entry<Long, DeadLetter.Numbered> last = letters.pollLastEntry();
            memory.shrink(last.getValue().letter().bytesWithoutContext());
            contextIds.remove(last.getKey());
            through = last.getKey() - 1;
        }
    }

    /** Fills in the contexts that other rows hold. The function gives a row's context, or null if that row is gone. */
    void resolveContexts(LongFunction<@Nullable String> contextOfRow) {
        Map<Long, Optional<String>> found = new HashMap<>();
        for (Map.Entry<Long, Long> each : contextIds.entrySet()) {
            if (!found.containsKey(each.getValue()) && !found.isEmpty() && memory.bytes() > 2 * maxBytes) {
                through = each.getKey() - 1;
                letters.tailMap(through, false).clear();
                break;
            }
            Optional<String> context = found.computeIfAbsent(
                    each.getValue(),
                    id -> Optional.ofNullable(contextOfRow.apply(id)).map(this::share));
            letters.computeIfPresent(
                    each.getKey(),
                    (id, numbered) -> numbered.with(withHeldContext(numbered.letter(), context, each.getValue())));
        }
        contextIds.clear();
    }

    private static DeadLetter withHeldContext(DeadLetter letter, Optional<String> context, long holderId) {
        return context.isPresent()
                ? letter.withContext(letter.raw().format(), context.get())
                : letter.withContext(
                        InputFormat.UNREADABLE,
                        "Cannot read the record, as dead letter %d, which held its header or schema, was deleted: send it again"
                                .formatted(holderId));
    }

    private DeadLetter withContext(DeadLetter letter, @Nullable String context) {
        return context == null ? letter : letter.withContext(letter.raw().format(), share(context));
    }

    /** The page's one copy of a context. */
    private String share(String context) {
        return contexts.computeIfAbsent(context, first -> {
            memory.grow(first.length());
            return first;
        });
    }
}
