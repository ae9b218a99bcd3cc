package dev.firn.record.format.otlp;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.WireFormat;
import dev.firn.record.format.EncodingBuffer;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Utf8;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.text.Excerpts;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.CoderResult;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.databind.json.JsonMapper;

/**
 * Writes a request in OTLP's JSON as the same request in Protobuf, so that one reader serves both. Protobuf's own JSON
 * parser would take OTLP's hexadecimal ids for Base64, and hold the request as a tree. Its errors give a place and quote
 * no value, as that may be one of a field that the table ignores.
 */
public final class OtlpJsonTranscoder {
    // The parser holds a long string twice, in pieces and then whole, at two bytes a character.
    private static final int PARSER_BYTES_A_BYTE = 4;
    // A length is known only after its content is written, so each is given the room of the longest varint.
    private static final int LENGTH_BYTES = 5;
    // The lone surrogates whose low byte stands for a byte that is not UTF-8.
    private static final int ESCAPED_BYTES = 0xDC00;
    private static final int ENCODED_CHUNK_BYTES = 1024;
    private static final int MAX_NUMBER_CHARS = 400;
    private static final int MAX_INTEGER_DIGITS = 20;
    // OTLP's JSON has these in hexadecimal, and all other bytes in Base64.
    private static final Set<String> IDS = Set.of("trace_id", "span_id", "parent_span_id");
    private static final Map<Descriptor, Map<String, FieldDescriptor>> FIELDS = new ConcurrentHashMap<>();

    private final JsonParser in;
    private final EncodingBuffer out;
    private final CharsetEncoder encoder = StandardCharsets.UTF_8.newEncoder();
    private final ByteBuffer encoded = ByteBuffer.allocate(ENCODED_CHUNK_BYTES);
    // The first unknown field that stands where records could.
    private @Nullable String unknownField;
    private boolean hasRecord;

    private OtlpJsonTranscoder(JsonParser in, EncodingBuffer out) {
        this.in = in;
        this.out = out;
    }

    /**
     * Transcodes a request.
     *
     * @param memory is left charged with the result
     * @throws MalformedInputException if the bytes are not JSON, or a known field has a value of another kind
     */
    public static byte[] toProtobuf(OtlpSignal signal, byte[] json, Limits limits, Reservation memory) {
        try (ScopedReservation working = new ScopedReservation(memory);
                JsonParser in = parserOf(json, working)) {
            working.grow(PARSER_BYTES_A_BYTE * (long) json.length);
            EncodingBuffer out = new EncodingBuffer(limits.decodedSize().toBytes(), working);
            OtlpJsonTranscoder transcoder = new OtlpJsonTranscoder(in, out);
            // The Collector's file exporter writes several requests in a row. Joined in Protobuf, they read as one
            // request.
            while (in.nextToken() != null) {
                transcoder.message(signal.request(), OtlpLevel.requestOf(signal));
            }
            if (transcoder.unknownField != null && !transcoder.hasRecord) {
                throw new MalformedInputException(
                        "Invalid OTLP request, which has the unknown field '%s' and no %s: send an %s, or send other JSON to the table's /records"
                                .formatted(
                                        Excerpts.of(transcoder.unknownField),
                                        signal.recordName(),
                                        signal.requestName()));
            }
            working.shrink(PARSER_BYTES_A_BYTE * (long) json.length);
            memory.grow(out.size());
            return Arrays.copyOf(out.array(), out.size());
        } catch (JacksonException e) {
            throw new MalformedInputException(
                    "Invalid JSON in the OTLP request (%s): send it whole, with the Content-Type that it has"
                            .formatted(describe(e)));
        }
    }

    private static String describe(JacksonException failure) {
        TokenStreamLocation place = failure.getLocation();
        if (failure instanceof StreamConstraintsException || place == null) {
            return "it nests too deeply, or a name or value is too long";
        }
        return "in line %d near column %d".formatted(place.getLineNr(), place.getColumnNr());
    }

    /**
     * A parser for the body. Jackson would refuse the whole body for one byte that is not UTF-8, so each such byte is
     * passed as a lone surrogate, which {@link #putLoneSurrogate} turns back.
     */
    private static JsonParser parserOf(byte[] json, ScopedReservation memory) {
        if (Utf8.firstInvalid(json, 0, json.length) < 0) {
            return JsonMapper.shared().createParser(json);
        }
        memory.grow((long) Character.BYTES * json.length);
        ByteBuffer bytes = ByteBuffer.wrap(json).position(Utf8.skipMark(json, 0, json.length));
        CharBuffer chars = CharBuffer.allocate(json.length);
        for (CharsetDecoder decoder = StandardCharsets.UTF_8.newDecoder();
                decoder.decode(bytes, chars, true).isError(); ) {
            chars.put((char) (ESCAPED_BYTES | (bytes.get() & 0xff)));
        }
        return JsonMapper.shared().createParser(chars.array(), 0, chars.position());
    }

    /**
     * Transcodes an object. The parser's limit on nesting bounds the recursion.
     *
     * @param level null unless the object is a record or holds records
     */
    private void message(Descriptor type, @Nullable OtlpLevel level) {
        require(in.isExpectedStartObjectToken(), "an object");
        boolean holdsRecords = level != null && !level.members().isEmpty();
        hasRecord |= level != null && !holdsRecords;
        Map<String, FieldDescriptor> fields = FIELDS.computeIfAbsent(type, OtlpJsonTranscoder::fieldsByName);
        for (String name = in.nextName(); name != null; name = in.nextName()) {
            FieldDescriptor field = fields.get(name);
            if (field == null && unknownField == null && holdsRecords) {
                unknownField = name;
            }
            if (in.nextToken() == JsonToken.VALUE_NULL || field == null) {
                in.skipChildren();
            } else if (field.isRepeated()) {
                require(in.isExpectedStartArrayToken(), "an array");
                while (in.nextToken() != JsonToken.END_ARRAY) {
                    value(field, level);
                }
            } else {
                value(field, level);
            }
        }
    }

    /**
     * This has the snake_case names of the .proto files too. OTLP forbids them, but skipping them as unknown fields would
     * drop whole requests.
     */
    private static Map<String, FieldDescriptor> fieldsByName(Descriptor type) {
        Map<String, FieldDescriptor> fields = new HashMap<>();
        for (FieldDescriptor field : type.getFields()) {
            fields.put(field.getJsonName(), field);
            fields.put(field.getName(), field);
        }
        return fields;
    }

    private void value(FieldDescriptor field, @Nullable OtlpLevel parent) {
        switch (field.getType()) {
            case MESSAGE ->
                delimited(
                        field,
                        () -> message(
                                field.getMessageType(),
                                parent == null ? null : parent.members().get(field.getNumber())));
            case STRING -> delimited(field, this::putString);
            case BYTES -> delimited(field, IDS.contains(field.getName()) ? this::putHexadecimal : this::putBase64);
            case BOOL -> {
                require(in.currentToken().isBoolean(), "true or false");
                putVarint(field, in.getBooleanValue() ? 1 : 0);
            }
            case ENUM -> {
                EnumValueDescriptor named = in.hasToken(JsonToken.VALUE_STRING)
                        ? field.getEnumType().findValueByName(in.getString())
                        : null;
                putVarint(field, named != null ? named.getNumber() : integer(Integer.SIZE, true));
            }
            case INT32 -> putVarint(field, integer(Integer.SIZE, true));
            case UINT32 -> putVarint(field, integer(Integer.SIZE, false));
            case SINT32 -> putVarint(field, CodedOutputStream.encodeZigZag64(integer(Integer.SIZE, true)));
            case INT64 -> putVarint(field, integer(Long.SIZE, true));
            case UINT64 -> putVarint(field, integer(Long.SIZE, false));
            case FIXED32 -> putFixed(field, integer(Integer.SIZE, false), Integer.BYTES);
            case FIXED64 -> putFixed(field, integer(Long.SIZE, false), Long.BYTES);
            case SFIXED64 -> putFixed(field, integer(Long.SIZE, true), Long.BYTES);
            case DOUBLE -> putFixed(field, Double.doubleToRawLongBits(number(Double::valueOf)), Long.BYTES);
            default -> throw new IllegalStateException("Cannot transcode the type of " + field.getFullName());
        }
    }

    private void putHexadecimal() {
        putBytes("hexadecimal digits", HexFormat.of()::parseHex);
    }

    private void putBase64() {
        putBytes(
                "Base64",
                text -> Base64.getDecoder().decode(text.replace('-', '+').replace('_', '/')));
    }

    private long integer(int bits, boolean signed) {
        BigDecimal number = number(BigDecimal::new).stripTrailingZeros();
        require(number.scale() <= 0 && (long) number.precision() - number.scale() <= MAX_INTEGER_DIGITS, "an integer");
        BigInteger value = number.toBigInteger();
        require(
                signed ? value.bitLength() < bits : value.signum() >= 0 && value.bitLength() <= bits,
                (signed ? "an" : "an unsigned") + " integer of " + bits + " bits");
        return value.longValue();
    }

    /** A number may be in quotes. */
    private <T> T number(Function<String, T> parser) {
        require(
                (in.currentToken().isNumeric() || in.hasToken(JsonToken.VALUE_STRING))
                        && in.getStringLength() <= MAX_NUMBER_CHARS,
                "a number");
        return parse("a number", parser);
    }

    private void putString() {
        require(in.hasToken(JsonToken.VALUE_STRING), "a string");
        CharBuffer chars = CharBuffer.wrap(in.getStringCharacters(), in.getStringOffset(), in.getStringLength());
        encoder.reset();
        while (chars.hasRemaining()) {
            CoderResult result = encoder.encode(chars, encoded.clear(), true);
            out.put(encoded.array(), 0, encoded.position());
            if (result.isError()) {
                putLoneSurrogate(chars.get());
            }
        }
    }

    /** Writes bytes that are not UTF-8, so that the surrogate spoils only its record, whose dead letter keeps what was sent. */
    private void putLoneSurrogate(char surrogate) {
        if (surrogate >= (ESCAPED_BYTES | 0x80) && surrogate <= (ESCAPED_BYTES | 0xff)) {
            out.put(surrogate & 0xff);
        } else {
            // The three bytes that UTF-8 would give it, if it allowed surrogates.
            out.put(0xed);
            out.put(0x80 | ((surrogate >> 6) & 0x3f));
            out.put(0x80 | (surrogate & 0x3f));
        }
    }

    private void putBytes(String expected, Function<String, byte[]> parser) {
        require(in.hasToken(JsonToken.VALUE_STRING), expected);
        byte[] bytes = parse(expected, parser);
        out.put(bytes, 0, bytes.length);
    }

    private <T> T parse(String expected, Function<String, T> parser) {
        try {
            return parser.apply(in.getString());
        } catch (IllegalArgumentException e) {
            throw invalid(expected);
        }
    }

    private void delimited(FieldDescriptor field, Runnable content) {
        putTag(field, WireFormat.WIRETYPE_LENGTH_DELIMITED);
        int start = out.size();
        out.putLittleEndian(0, LENGTH_BYTES);
        content.run();
        int length = out.size() - start - LENGTH_BYTES;
        for (int i = 0; i < LENGTH_BYTES; i++) {
            out.array()[start + i] = (byte) (((length >>> (7 * i)) & 0x7f) | (i < LENGTH_BYTES - 1 ? 0x80 : 0));
        }
    }

    private void putVarint(FieldDescriptor field, long value) {
        putTag(field, WireFormat.WIRETYPE_VARINT);
        out.putVarint(value);
    }

    private void putFixed(FieldDescriptor field, long bits, int length) {
        putTag(field, length == Long.BYTES ? WireFormat.WIRETYPE_FIXED64 : WireFormat.WIRETYPE_FIXED32);
        out.putLittleEndian(bits, length);
    }

    private void putTag(FieldDescriptor field, int wireType) {
        out.putVarint(((long) field.getNumber() << 3) | wireType);
    }

    private void require(boolean holds, String expected) {
        if (!holds) {
            throw invalid(expected);
        }
    }

    private MalformedInputException invalid(String expected) {
        return new MalformedInputException("Invalid OTLP request, which has a wrong value at '%s': send %s there"
                .formatted(Excerpts.of(in.streamReadContext().pathAsPointer().toString()), expected));
    }
}
