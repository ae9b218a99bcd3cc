package dev.firn.storage.durability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.BulkDeletionFailureException;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LocalFileIOTest {
    private final LocalFileIO io = new DurabilityService(new SimpleMeterRegistry()).io();

    @TempDir
    Path root;

    private void write(String location, byte... bytes) throws IOException {
        try (OutputStream out = io.newOutputFile(location).createOrOverwrite()) {
            out.write(bytes);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "file:", "file://", "file://localhost"})
    void everySpellingNamesTheSameLiteralPath(String scheme) throws IOException {
        String name = "/día 1/at=10%3A00 #?/100%.bin";
        String location = scheme + root + name;
        write(location, (byte) 7);

        assertThat(Path.of(root + name)).hasBinaryContent(new byte[] {7});
        assertThat(io.newInputFile(location).location()).isEqualTo(location);
        assertThat(io.listPrefix(scheme + root)).extracting(FileInfo::location).containsExactly(location);
    }

    @ParameterizedTest
    @ValueSource(strings = {"file://host/data", "file://./data", "s3://bucket/key"})
    void locationOnAnotherHostIsRefused(String location) {
        assertThatThrownBy(() -> io.newOutputFile(location)).hasMessageContaining("file:///absolute/path");
    }

    @Test
    void writesOfAnySizeReadBackFromAnyPosition() throws IOException {
        byte[] bytes = new byte[1_000_000];
        new Random(1).nextBytes(bytes);
        try (PositionOutputStream out = io.newOutputFile(root + "/file").create()) {
            int at = 0;
            for (int length : new int[] {0, 1, 32_767, 1, 32_768, 5, 32_769, 600_000}) {
                out.write(bytes, at, length);
                out.write(bytes[at + length]);
                at += length + 1;
                assertThat(out.getPos()).isEqualTo(at);
            }
            out.write(bytes, at, bytes.length - at);
        }
        try (SeekableInputStream in = io.newInputFile(root + "/file").newStream()) {
            assertThat(in.readAllBytes()).isEqualTo(bytes);
            assertThat(in.read()).isEqualTo(-1);
            in.seek(654_321);
            assertThat(in.read()).isEqualTo(bytes[654_321] & 0xff);
            assertThat(in.getPos()).isEqualTo(654_322);
        }
    }

    @Test
    void createKeepsAnExistingFileAndOverwriteReplacesIt() throws IOException {
        write(root + "/file", (byte) 1, (byte) 2);
        assertThatThrownBy(io.newOutputFile(root + "/file")::create).isInstanceOf(AlreadyExistsException.class);
        assertThat(root.resolve("file")).hasBinaryContent(new byte[] {1, 2});
        write(root + "/file", (byte) 3);
        assertThat(root.resolve("file")).hasBinaryContent(new byte[] {3});
    }

    @Test
    void onlyAnAbsentFileIsNotFound() throws IOException {
        InputFile absent = io.newInputFile(root + "/absent");
        assertThat(absent.exists()).isFalse();
        assertThatThrownBy(absent::newStream).isInstanceOf(NotFoundException.class);
        assertThatThrownBy(absent::getLength).isInstanceOf(NotFoundException.class);

        Path loop = Files.createSymbolicLink(root.resolve("loop"), root.resolve("loop"));
        assertThatThrownBy(io.newInputFile(loop.toString())::exists).isInstanceOf(UncheckedIOException.class);
    }

    @Test
    void listingEntersALinkedRootButNoLinkBelowIt() throws IOException {
        write(root + "/real/file", (byte) 1);
        write(root + "/other/secret", (byte) 1);
        Files.createSymbolicLink(root.resolve("link"), root.resolve("real"));
        Files.createSymbolicLink(root.resolve("real/escape"), root.resolve("other"));

        assertThat(io.listPrefix(root + "/link/"))
                .extracting(FileInfo::location)
                .containsExactly(root + "/link/file");
        assertThat(io.listPrefix(root + "/absent")).isEmpty();
    }

    @Test
    void deletingAPrefixSparesItsNamesakes() throws IOException {
        write(root + "/orders/data/a", (byte) 1);
        write(root + "/orders2/b", (byte) 1);
        io.deletePrefix(root + "/orders");
        assertThat(io.listPrefix(root.toString()))
                .extracting(FileInfo::location)
                .containsExactly(root + "/orders2/b");
    }

    @Test
    void bulkDeleteGoesOnAfterAFailureAndCountsIt() throws IOException {
        write(root + "/full/kept", (byte) 1);
        write(root + "/last", (byte) 1);
        assertThatThrownBy(() -> io.deleteFiles(List.of(root + "/full", root + "/absent", root + "/last")))
                .isInstanceOfSatisfying(
                        BulkDeletionFailureException.class,
                        e -> assertThat(e.numberFailedObjects()).isEqualTo(1));
        assertThat(root.resolve("last")).doesNotExist();
    }

    @Test
    void listingIsReadAsItIsAskedForAndPassesOverWhatVanishes() throws IOException {
        Path folder = Files.createDirectories(root.resolve("many"));
        for (String name : List.of("a", "b", "c")) {
            Files.createFile(folder.resolve(name));
        }
        Iterator<FileInfo> listing = io.listPrefix(folder.toString()).iterator();

        listing.next();
        io.deletePrefix(folder.toString());

        assertThat(listing).isExhausted();
    }
}
