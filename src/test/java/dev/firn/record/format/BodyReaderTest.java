package dev.firn.record.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.ZstdOutputStream;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;

/** Other tests use {@link #pack} to compress their bodies. */
public class BodyReaderTest {
    private static final int REQUEST_BYTES = 1 << 20;
    private static final int DECODED_BYTES = 20 << 20;
    private static final byte[] TEXT = "{\"city\":\"Tromsø\"}\n".getBytes(UTF_8);

    private final BodyReader reader = new BodyReader(
            new Limits(DataSize.ofBytes(REQUEST_BYTES), DataSize.ofBytes(DECODED_BYTES), 64, 2000, 1000, null));
    private final Reservation memory = new MemoryBudget(DECODED_BYTES + REQUEST_BYTES).reserve();

    @ParameterizedTest
    @CsvSource({
        ", JSON", "application/x-www-form-urlencoded, JSON", "Application/JSON; charset=\"UTF-8\", JSON",
        "application/cloudevents+json, JSON", "application/x-ndjson, NDJSON", "application/jsonl, NDJSON",
        "text/csv; header=present, CSV", "text/tab-separated-values, TSV", "application/avro; charset=utf-16, AVRO"
    })
    void contentTypePicksTheFormat(String type, InputFormat format) throws IOException {
        assertThat(read(TEXT, type, null))
                .extracting(Payload::format, Payload::bytes)
                .containsExactly(format, TEXT);
    }

    @ParameterizedTest
    @CsvSource({"application/xml,", "nonsense,", "text/csv; charset=klingon,", "text/csv, br"})
    void unknownHeaderIsUnsupported(String type, String encoding) {
        assertUnreadable(TEXT, type, encoding, true, encoding == null ? type : encoding);
    }

    @ParameterizedTest
    @ValueSource(strings = {"gzip", "zstd", "deflate"})
    void compressedBodyIsReadWholeOrNotAtAll(String encoding) throws IOException {
        byte[] packed = pack(encoding, TEXT);
        for (int length = 1; length < packed.length + 4; length++) {
            if (length != packed.length) {
                assertUnreadable(Arrays.copyOf(packed, length), null, encoding, false, "Cannot decompress");
            }
        }
        assertThat(read(packed, null, encoding).bytes()).isEqualTo(TEXT);
        assertThat(memory.bytes()).isEqualTo(TEXT.length);
    }

    @ParameterizedTest
    @ValueSource(strings = {"gzip", "zstd"})
    void joinedMembersAreAllRead(String encoding) throws IOException {
        byte[] one = pack(encoding, TEXT);
        byte[] two = ByteBuffer.allocate(2 * one.length).put(one).put(one).array();
        assertUnreadable(Arrays.copyOf(two, one.length + 3), null, encoding, false, "Cannot decompress");
        assertThat(read(two, null, encoding).bytes()).hasSize(2 * TEXT.length);
    }

    @ParameterizedTest
    @ValueSource(strings = {"windows-1252", "utf-16be", "utf-16le"})
    void statedCharsetBecomesUtf8(String charset) throws IOException {
        assertThat(read("Tromsø €".getBytes(charset), "text/csv; charset=" + charset, null)
                        .bytes())
                .asString(UTF_8)
                .isEqualTo("Tromsø €");
    }

    @ParameterizedTest
    @CsvSource({
        "utf-16le, text/csv",
        "utf-16be, application/x-ndjson; charset=utf-8",
        "utf-8, text/csv; charset=windows-1252"
    })
    void byteOrderMarkDecidesTheCharset(String charset, String type) throws IOException {
        assertThat(read("\ufeffTromsø €".getBytes(charset), type, null).bytes())
                .asString(UTF_8)
                .isEqualTo("\ufeffTromsø €");
    }

    @Test
    void bodyThatContradictsItsHeadersIsRefusedWithTheCause() throws IOException {
        assertUnreadable(TEXT, "text/csv; charset=us-ascii", null, false, "charset");

        assertUnreadable(pack("gzip", TEXT), "application/x-ndjson", null, false, "Content-Encoding: gzip");
        assertUnreadable(
                "PAR1 and a footer\0PAR1".getBytes(UTF_8), null, null, false, "application/vnd.apache.parquet");
    }

    @Test
    void requestSizeHolds() {
        assertThatThrownBy(() -> read(new byte[REQUEST_BYTES + 1], null, null))
                .isInstanceOf(TooLargeException.class)
                .hasMessageContaining("firn.limits.request-size");
        assertThat(read(new byte[REQUEST_BYTES], null, null).bytes().length).isEqualTo(REQUEST_BYTES);
    }

    @Test
    void decodedSizeHoldsAndALargeBodyIsHeldOnlyOnce() throws IOException {
        assertThatThrownBy(() -> read(pack("zstd", new byte[DECODED_BYTES + 1]), null, "zstd"))
                .isInstanceOf(TooLargeException.class)
                .hasMessageContaining("firn.limits.decoded-size");
        byte[] large = new byte[DECODED_BYTES];
        Arrays.fill(large, (byte) 'x');
        assertThat(Arrays.mismatch(read(pack("zstd", large), null, "zstd").bytes(), large))
                .isEqualTo(-1);
        assertThat(memory.bytes()).isEqualTo(DECODED_BYTES);
    }

    private void assertUnreadable(byte[] body, String type, String encoding, boolean unsupported, String says) {
        assertThatThrownBy(() -> read(body, type, encoding))
                .hasMessageContaining(says)
                .isInstanceOfSatisfying(
                        UnreadableBodyException.class,
                        e -> assertThat(e.unsupported()).isEqualTo(unsupported));
        assertThat(memory.bytes()).isZero();
    }

    private Payload read(byte[] body, String type, String encoding) {
        return reader.read(BodyBytes.of(body), type, encoding, memory);
    }

    public static byte[] pack(String encoding, byte[] bytes) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = switch (encoding) {
            case "gzip" -> new GZIPOutputStream(packed);
            case "zstd" -> new ZstdOutputStream(packed);
            default -> new DeflaterOutputStream(packed);
        }) {
            out.write(bytes);
        }
        return packed.toByteArray();
    }
}
