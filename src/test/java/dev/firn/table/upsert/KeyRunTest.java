package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;

class KeyRunTest {
    private final Random random = new Random(1);

    @TempDir
    Path directory;

    /** With few bits, many keys share a prefix and guesses are far off. */
    @ParameterizedTest
    @ValueSource(longs = {-1L, 0xFF00_0000_0000_00FFL, 0xFFFL})
    void mergedRunsFindWhatAMapFinds(long mask) throws IOException {
        try (ScratchFile scratch = scratch(8)) {
            Map<List<Long>, List<Long>> expected = new HashMap<>();
            KeyRun all = new KeyRun(scratch, 3);
            Digests wanted = new Digests(4000);
            for (int size : new int[] {1, 0, 3000, 17, 9000}) {
                Digests digests = new Digests(size);
                for (int i = 0; i < size; i++) {
                    digests.add(random.nextLong() & mask, random.nextInt(2));
                }
                KeyRun run = new KeyRun(scratch, 3);
                for (int index : digests.order()) {
                    long value = random.nextLong();
                    LongStream.of(digests.high(index), digests.low(index), value)
                            .forEach(run::add);
                    if (value % 3 != 0) {
                        expected.computeIfAbsent(
                                        List.of(digests.high(index), digests.low(index)), key -> new ArrayList<>())
                                .add(value);
                    }
                    if (index % 10 == 0) {
                        wanted.add(digests.high(index), digests.low(index));
                        wanted.add(random.nextLong(), 0);
                    }
                }
                all = KeyRun.merge(all, entry -> true, run, entry -> run.get(entry, 2) % 3 != 0);
            }
            Digests sorted = new Digests(wanted.size());
            Arrays.stream(wanted.order()).forEach(index -> sorted.add(wanted.high(index), wanted.low(index)));
            List<List<Long>> found = Stream.<List<Long>>generate(ArrayList::new)
                    .limit(sorted.size())
                    .toList();
            KeyRun merged = all;
            merged.forEachMatch(sorted, (key, entry) -> found.get(key).add(merged.get(entry, 2)));

            for (int key = 0; key < sorted.size(); key++) {
                assertThat(found.get(key))
                        .isEqualTo(expected.getOrDefault(List.of(sorted.high(key), sorted.low(key)), List.of()));
                assertThat(merged.find(sorted.high(key), sorted.low(key), 0) < 0)
                        .isEqualTo(found.get(key).isEmpty());
            }
        }
    }

    @Test
    void mergeReusesThePagesThatItHasRead() throws IOException {
        try (ScratchFile scratch = scratch(2)) {
            KeyRun merged = KeyRun.merge(ascending(scratch, 14), entry -> true, ascending(scratch, 14), entry -> true);

            assertThat(merged.sizeBytes()).isEqualTo(28L * ScratchFile.PAGE_BYTES);
            assertThatThrownBy(() -> ascending(scratch, 5)).hasMessageContaining("raise firn.upsert.index-size");
            assertThat(directory).isEmptyDirectory();
        }
    }

    private static KeyRun ascending(ScratchFile scratch, int pages) {
        KeyRun run = new KeyRun(scratch, 2);
        LongStream.range(0, (long) pages * ScratchFile.PAGE_LONGS).forEach(i -> run.add(i << Integer.SIZE));
        return run;
    }

    private ScratchFile scratch(int megabytes) {
        return new ScratchFile(new UpsertSettings(directory, DataSize.ofMegabytes(megabytes)), () -> false);
    }
}
