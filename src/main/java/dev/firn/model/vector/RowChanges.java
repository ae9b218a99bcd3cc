package dev.firn.model.vector;

import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What each row of a batch does to an upsert table. Every record becomes a row, in the order sent, even a delete or a
 * patch, so a row that is not an {@link Kind#UPSERT} may lack required fields. One thread fills this object, and it is
 * read-only once its batch is handed on.
 */
public final class RowChanges {
    /** What {@link #arrival} returns for a record that is not a replayed dead letter. */
    public static final long NOT_REPLAYED = 0;

    /**
     * What {@link #arrival} returns for a replayed dead letter that has no stamp, as its table had no key at the time.
     */
    public static final long UNSTAMPED = -1;

    /** The memory that a commit needs to resolve one row. It is charged to the row's batch. */
    public static final int COMMIT_BYTES_PER_ROW = 96;

    /** Among the {@link #given} fields of a patch, this says that it {@linkplain #isMove moves} a row. No field has this id. */
    private static final int MOVE = -1;

    private static final int GIVEN_FIELD_BYTES = 8;
    private static final int ENTRY_BYTES = 96;
    // The bytes that one row takes in the arrays kinds, given and arrivals together.
    private static final int ROW_BYTES = 16;

    /** The change that one row of a batch makes to the table. */
    public enum Kind {
        /** Replaces the row with its key, if there is one. */
        UPSERT,
        /** Changes the {@link RowChanges#given} fields of the row with its key. */
        PATCH,
        /** Removes the row with its key. It holds only that and perhaps a version. */
        DELETE,
        /** Removes all rows. It holds nothing. */
        TRUNCATE,
        /** Changes nothing. It holds only the key of a bad record, if that can be read. */
        REJECTED
    }

    private final Reservation memory;
    private final Map<Set<Integer>, Integer> fieldSetNumbers = new HashMap<>();
    private final List<Set<Integer>> fieldSets = new ArrayList<>();
    private final Map<Integer, Integer> placesOfLetters = new HashMap<>();
    // These arrays grow only for a row that is not a plain upsert. Any row past their end is a plain upsert.
    private Kind[] kinds = new Kind[0];
    private int[] given = new int[0];
    private long[] arrivals = new long[0];

    /** Changes in which every row is an upsert so far. */
    public RowChanges(Reservation memory) {
        this.memory = memory;
    }

    public Kind kind(int row) {
        return row < kinds.length ? kinds[row] : Kind.UPSERT;
    }

    public void setKind(int row, Kind kind) {
        reach(row);
        kinds[row] = kind;
    }

    /**
     * The ids of the fields that a patch gives, nulls included. A struct that is sent as an object is among them, and so
     * are the fields that it gives. What lies within a list or map does not matter, as those are replaced whole.
     */
    public Set<Integer> given(int row) {
        return fieldSets.get(given[row]);
    }

    /** Makes the row a patch that gives these fields. The set is copied. */
    public void setPatch(int row, Set<Integer> fieldIds) {
        Integer number = fieldSetNumbers.get(fieldIds);
        if (number == null) {
            memory.grow(ENTRY_BYTES + (long) GIVEN_FIELD_BYTES * fieldIds.size());
            number = fieldSets.size();
            fieldSets.add(Set.copyOf(fieldIds));
            fieldSetNumbers.put(fieldSets.get(number), number);
        }
        setKind(row, Kind.PATCH);
        given[row] = number;
    }

    /** Makes the row a patch that gives a row another key. The row before it in the batch must delete the former key. */
    public void setMove(int row, Set<Integer> fieldIds) {
        Set<Integer> marked = new HashSet<>(fieldIds);
        marked.add(MOVE);
        setPatch(row, marked);
    }

    /** Whether this is a patch of the row that the change before it deletes, and not of the row with its own key. */
    public boolean isMove(int row) {
        return kind(row) == Kind.PATCH && given(row).contains(MOVE);
    }

    /** The stamp of the dead letter that this row replays, or {@link #NOT_REPLAYED} or {@link #UNSTAMPED}. */
    public long arrival(int row) {
        return row < arrivals.length ? arrivals[row] : NOT_REPLAYED;
    }

    /** Marks the row as the replay of a dead letter with this stamp, which is 0 if it has none. */
    public void setReplayed(int row, long arrival) {
        reach(row);
        arrivals[row] = arrival == NOT_REPLAYED ? UNSTAMPED : arrival;
    }

    /**
     * The row at which the batch's dead letter with this index stands: its {@link Kind#REJECTED} row, or if it has
     * none, the row of the record that came next.
     */
    public int placeOfLetter(int letter) {
        return placesOfLetters.getOrDefault(letter, 0);
    }

    public void setPlaceOfLetter(int letter, int row) {
        memory.grow(ENTRY_BYTES);
        placesOfLetters.put(letter, row);
    }

    /**
     * Whether the batch holds a patch or a replayed dead letter. Either may still turn out to be a bad record once it
     * is compared with the table's rows.
     */
    public boolean mayBeRefused() {
        return Arrays.asList(kinds).contains(Kind.PATCH)
                || Arrays.stream(arrivals).anyMatch(arrival -> arrival != NOT_REPLAYED);
    }

    /** About the memory that this object takes. */
    public long bytes() {
        return (long) ROW_BYTES * kinds.length + (long) ENTRY_BYTES * (fieldSets.size() + placesOfLetters.size());
    }

    /** Forgets this row and all later ones. */
    public void truncate(int row) {
        if (row < kinds.length) {
            Arrays.fill(kinds, row, kinds.length, Kind.UPSERT);
            Arrays.fill(arrivals, row, arrivals.length, NOT_REPLAYED);
        }
    }

    private void reach(int row) {
        if (row >= kinds.length) {
            int length = row + (row >> 1) + 1;
            memory.grow((long) ROW_BYTES * (length - kinds.length));
            kinds = Arrays.copyOf(kinds, length);
            Arrays.fill(kinds, given.length, length, Kind.UPSERT);
            given = Arrays.copyOf(given, length);
            arrivals = Arrays.copyOf(arrivals, length);
        }
    }
}
