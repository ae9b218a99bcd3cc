package dev.firn.table.deadletter;

import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.inmemory.InMemoryOutputFile;

/** Dead letters that no commit has taken yet, in the format of a pending file. */
public final class DeadLetterBytes {
    private DeadLetterBytes() {}

    public static byte[] of(List<DeadLetter> letters) {
        InMemoryOutputFile file = new InMemoryOutputFile();
        StagedDeadLetterFile.write(
                file,
                letters.stream()
                        .map(letter -> new StagedDeadLetterFile.Entry(DeadLetter.UNKNOWN_COMMIT, letter))
                        .toList());
        return file.toByteArray();
    }

    /** The memory is left charged with the letters. */
    public static List<DeadLetter> read(byte[] bytes, int count, Reservation memory) {
        List<DeadLetter> letters = new ArrayList<>();
        StagedDeadLetterFile.read(new InMemoryInputFile(bytes), count, entry -> {
            memory.grow(entry.letter().bytesWithoutContext());
            return letters.add(entry.letter());
        });
        return letters;
    }
}
