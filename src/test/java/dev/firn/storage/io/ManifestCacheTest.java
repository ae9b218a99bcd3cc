package dev.firn.storage.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.testing.CountingObjectStore;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.Random;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.InputFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ManifestCacheTest {
    private static final TableName TABLE = TableName.parse("shop.orders");
    private static final String LOCATION = "counted://lake/metadata/m0.avro";

    private final CountingObjectStore store = new CountingObjectStore();
    private final ManifestCache cache = new ManifestCache();

    @AfterEach
    void clear() {
        CountingObjectStore.clear();
    }

    @Test
    void aWrittenFileIsFreeForItsTableAndOneRequestForAnother() throws IOException {
        byte[] bytes = write(ManifestCache.MAX_FILE_BYTES);

        assertThat(read(TABLE)).isEqualTo(bytes);
        assertThat(CountingObjectStore.drainRequests()).isEmpty();

        for (int i = 0; i < 2; i++) {
            assertThat(read(TableName.parse("shop.items"))).isEqualTo(bytes);
        }
        assertThat(CountingObjectStore.drainRequests()).isEqualTo(Map.of("GET manifest", 1));
    }

    @Test
    void aLargeFileComesWholeFromTheStoreEachTime() throws IOException {
        write(10);
        byte[] bytes = write(ManifestCache.MAX_FILE_BYTES + 2);

        assertThat(read(TABLE)).isEqualTo(bytes);

        store.deleteFile(LOCATION);
        assertThatThrownBy(() -> read(TABLE)).isInstanceOf(NotFoundException.class);
    }

    private byte[] write(int length) throws IOException {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        try (OutputStream out =
                cache.writing(TABLE, store.newOutputFile(LOCATION)).createOrOverwrite()) {
            out.write(bytes[0]);
            out.write(bytes, 1, length - 1);
        }
        CountingObjectStore.drainRequests();
        return bytes;
    }

    private byte[] read(TableName table) throws IOException {
        InputFile file = cache.reading(table, store.newInputFile(LOCATION));
        try (InputStream in = file.newStream()) {
            return in.readNBytes((int) file.getLength());
        }
    }
}
