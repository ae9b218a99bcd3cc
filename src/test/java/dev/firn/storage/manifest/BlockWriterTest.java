package dev.firn.storage.manifest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;

class BlockWriterTest {
    private final PositionOutputStream out = new InMemoryOutputFile().create();

    private BlockWriter writer(String codec, int interval) throws IOException {
        return new BlockWriter(out, BlockCodec.named(codec), new byte[16], interval);
    }

    @Property(tries = 200)
    void blockClosesWithTheEntryThatReachesTheInterval(
            @ForAll List<@IntRange(min = 1, max = 300) Integer> sizes,
            @ForAll @IntRange(min = 1, max = 1000) int interval)
            throws IOException {
        BlockWriter writer = writer("null", interval);
        for (int size : sizes) {
            writer.add(new byte[size], 0, size);
        }
        int next = 0;
        for (Block block : writer.finish()) {
            List<Integer> its = sizes.subList(next, next + (int) block.entries());
            next += its.size();
            assertThat(block.encodedBytes())
                    .isEqualTo(its.stream().mapToInt(size -> size).sum());
            assertThat(block.encodedBytes() - its.get(its.size() - 1)).isLessThan(interval);
            assertThat(block.encodedBytes() >= interval || next == sizes.size()).isTrue();
        }
        assertThat(next).isEqualTo(sizes.size());
    }

    @ParameterizedTest
    @ValueSource(strings = {"null", "deflate"})
    void positionIncludesBufferedBytesAndGrowsWithEachEntry(String codec) throws IOException {
        BlockWriter writer = writer(codec, 1000);
        writer.add(new byte[100], 0, 100);
        assertThat(out.getPos()).isZero();
        assertThat(writer.position()).isEqualTo(100);
        for (int i = 0; i < 50; i++) {
            long before = writer.position();
            writer.add(new byte[100], 0, 100);
            assertThat(writer.position()).isGreaterThanOrEqualTo(before + 100);
        }
    }

    @Test
    void entryThatReachesTheIntervalAloneIsItsOwnBlock() throws IOException {
        BlockWriter writer = writer("null", 100);
        for (int size : new int[] {100, 500, 10, 10}) {
            writer.add(new byte[size], 0, size);
        }
        assertThat(writer.finish()).extracting(Block::entries).containsExactly(1L, 1L, 2L);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, -1})
    void intervalOfZeroOrLessIsRefused(int interval) {
        assertThatThrownBy(() -> new ManifestSettings(DataSize.ofBytes(interval)))
                .hasMessageContaining("firn.manifest.sync-interval " + interval);
    }
}
