package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.debezium.ConnectType.Encoding;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.tape.Base64Text;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Base64;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Copies values from one tape to another, and turns those of Connect's and Debezium's logical types into tokens that say
 * what they are. A value that is not written as its type demands is copied as it is.
 */
final class ConnectValues {
    private static final int MAX_DECIMAL_BYTES = 1024;
    private static final int MAX_FLOAT_CHARS = 64;
    private static final int MAX_PLAIN_SCALE = 1000;
    private static final Pattern NUMBER = Pattern.compile("[+]?[0-9]+([eE][+]?[0-9]+)?");
    private static final String SAY_WHICH =
            "send Connect's schema with each event, or set the table property firn.column.<name>.format to ";

    private final Tape in;
    private final Tape out;
    private final ConnectTimes times;

    ConnectValues(Tape in, Tape out) {
        this.in = in;
        this.out = out;
        this.times = new ConnectTimes(in, out);
    }

    /**
     * Adds an object's fields to the object that is being written.
     *
     * @param wanted is asked with each name token
     * @param typed whether the output has begun with the writer types of this type's schema
     */
    void copyFields(int object, ConnectType type, IntPredicate wanted, boolean typed) {
        int position = 0;
        for (int name = object + 1; name < in.after(object); name = in.after(name + 1)) {
            int index = type.indexOf(in, name, position++);
            ConnectType.Field field = index < 0 ? null : type.fields.get(index);
            if (wanted.test(name)) {
                out.setWriterType(out.copyWithFault(in, name), typed && field != null ? field.writerType() : 0);
                copy(name + 1, field == null ? type.element() : field.type(), typed);
            }
        }
    }

    void copy(int token, ConnectType type, boolean typed) {
        TokenType kind = in.kind(token);
        if (kind == TokenType.OBJECT) {
            copyObject(token, type, typed);
        } else if (kind == TokenType.ARRAY) {
            copyArray(token, type, typed);
        } else if (type.encoding == Encoding.PLAIN || !addScalar(token, type)) {
            out.copyWithFault(in, token);
        }
    }

    private void copyObject(int token, ConnectType type, boolean typed) {
        if (type.encoding == Encoding.STRUCTURED ? times.addStructured(token, type) : addVariableDecimal(token, type)) {
            return;
        }
        int object = out.add(TokenType.OBJECT, 0);
        copyFields(token, type, name -> true, typed);
        out.end(object);
    }

    private void copyArray(int token, ConnectType type, boolean typed) {
        boolean isMap = type.encoding == Encoding.MAP && holdsPairs(token);
        int container = out.add(isMap ? TokenType.OBJECT : TokenType.ARRAY, 0);
        for (int element = token + 1; element < in.after(token); element = in.after(element)) {
            if (isMap) {
                addKey(element + 1);
            }
            copy(isMap ? in.after(element + 1) : element, type.element(), typed);
        }
        out.end(container);
    }

    /**
     * Whether each element is an array of two values, which is how Connect's JSON writes a map whose keys are not
     * strings.
     */
    private boolean holdsPairs(int array) {
        for (int pair = array + 1; pair < in.after(array); pair = in.after(pair)) {
            int end = in.after(pair);
            if (in.kind(pair) != TokenType.ARRAY
                    || pair + 1 == end
                    || in.after(pair + 1) == end
                    || in.after(in.after(pair + 1)) != end) {
                return false;
            }
        }
        return true;
    }

    private void addKey(int token) {
        if (in.kind(token) == TokenType.TEXT) {
            out.copyWithFault(in, token);
        } else {
            out.add(TokenType.TEXT, new String(in.toJson(token), UTF_8));
        }
    }

    /** Returns false unless the token needs a conversion. */
    private boolean addScalar(int token, ConnectType type) {
        return switch (type.encoding) {
            case DECIMAL -> addDecimal(token, type.scale, TokenType.NUMBER);
            case DECIMAL_OR_TEXT -> addDecimalIfBase64(token, type.scale);
            case TIME_OF_UNKNOWN_UNIT ->
                in.kind(token) == TokenType.INTEGER
                        && refuse(token, "a time in milliseconds, microseconds or nanoseconds", "its unit");
            case FLAG -> addFlag(token);
            case WIDENED_FLOAT -> addWidenedFloat(token);
            default -> times.add(token, type);
        };
    }

    private boolean addFlag(int token) {
        boolean isBoolean = in.kind(token) == TokenType.BOOLEAN;
        boolean isFlag = isBoolean || (in.kind(token) == TokenType.INTEGER && (in.number(token) & ~1) == 0);
        if (isFlag) {
            out.add(isBoolean ? TokenType.INTEGER : TokenType.BOOLEAN, in.number(token));
        }
        return isFlag;
    }

    /**
     * Adds a float as the double of exactly the same value, as the source database did when it widened the column: 0.1
     * becomes about 0.10000000149. Returns false if the token is not such a number.
     */
    private boolean addWidenedFloat(int token) {
        TokenType kind = in.kind(token);
        if (kind == TokenType.FLOAT) {
            out.add(TokenType.DOUBLE, in.number(token));
        } else if (kind == TokenType.NUMBER && in.length(token) <= MAX_FLOAT_CHARS) {
            out.add(TokenType.DOUBLE, Double.doubleToLongBits(Float.parseFloat(in.name(token))));
        } else {
            return false;
        }
        return true;
    }

    /**
     * Adds an object of {@code scale} and {@code value} as a decimal, or rejects the record if it is unclear whether a
     * decimal is meant. Returns false if the object is to be copied as it is.
     */
    private boolean addVariableDecimal(int object, ConnectType type) {
        boolean isDecimal = type.encoding == Encoding.VARIABLE_DECIMAL
                || type.encoding == Encoding.DECIMAL
                || type.encoding == Encoding.DECIMAL_OR_TEXT;
        if (!isDecimal && type.encoding != Encoding.VARIABLE_DECIMAL_OR_PLAIN) {
            return false;
        }
        int scale = Tokens.field(in, object, "scale");
        int value = Tokens.field(in, object, "value");
        if (!Tokens.is(in, scale, TokenType.INTEGER)
                || in.number(scale) != (int) in.number(scale)
                || Tokens.fieldCount(in, object) != 2) {
            return false;
        }
        return isDecimal
                ? addDecimal(value, (int) in.number(scale), TokenType.TEXT)
                : isBase64(value) && refuse(object, "an object or a decimal in Base64", "text or base64");
    }

    private boolean addDecimalIfBase64(int token, int scale) {
        if (!isBase64(token)) {
            return false;
        }
        return NUMBER.matcher(in.name(token)).matches()
                ? refuse(token, "a number or a decimal in Base64", "text or base64")
                : addDecimal(token, scale, TokenType.NUMBER);
    }

    /** Makes a bad record of a value that can be read in several ways. Returns true. */
    private boolean refuse(int token, String readings, String formats) {
        TypedTokens.reject(
                out, "Cannot tell whether %s is %s: %s".formatted(in.excerpt(token), readings, SAY_WHICH + formats));
        return true;
    }

    /** Returns false if the token holds no bytes. */
    private boolean addDecimal(int token, int scale, TokenType kind) {
        if ((Tokens.is(in, token, TokenType.TEXT) || Tokens.is(in, token, TokenType.BINARY))
                && in.length(token) > MAX_DECIMAL_BYTES) {
            TypedTokens.reject(
                    out,
                    "Cannot store a decimal that is sent as more than %d bytes: set Debezium's decimal.handling.mode to string"
                            .formatted(MAX_DECIMAL_BYTES));
            return true;
        }
        byte[] bytes = bytesOf(token);
        if (bytes != null) {
            BigDecimal value = new BigDecimal(new BigInteger(bytes), scale);
            out.add(
                    kind,
                    scale > -MAX_PLAIN_SCALE && scale < MAX_PLAIN_SCALE ? value.toPlainString() : value.toString());
        }
        return bytes != null;
    }

    /** The bytes of a binary value or of padded Base64, if there are any. */
    private byte @Nullable [] bytesOf(int token) {
        boolean isBinary = Tokens.is(in, token, TokenType.BINARY) && in.length(token) > 0;
        if (!isBinary && !isBase64(token)) {
            return null;
        }
        byte[] bytes = Arrays.copyOfRange(in.bytes(token), in.from(token), in.to(token));
        return isBinary ? bytes : Base64.getDecoder().decode(bytes);
    }

    private boolean isBase64(int token) {
        return Tokens.is(in, token, TokenType.TEXT)
                && in.length(token) > 0
                && in.length(token) % 4 == 0
                && Base64Text.isValid(in.bytes(token), in.from(token), in.to(token));
    }
}
