package dev.firn.record.value;

import ch.randelshofer.fastdoubleparser.JavaDoubleParser;
import ch.randelshofer.fastdoubleparser.JavaFloatParser;
import dev.firn.record.tape.PlainText;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;

/** Reads decimal numbers from bytes. The accessors describe the last text that {@link #read} took. */
public final class NumberParser {
    /** What {@link #scaled} gives when only {@link #exact} can tell. No number of 18 digits has this value. */
    static final long UNKNOWN = Long.MIN_VALUE;

    // Room for any double written out in full. BigDecimal's cost grows with the square of the length.
    private static final int MAX_CHARS = 1100;
    private static final int MAX_EXPONENT_DIGITS = 4;
    private static final int LONG_DIGITS = 18;
    private static final int SHORTENED_DIGITS = 12;
    static final int EXACT_DOUBLE_DIGITS = 15;

    private byte[] bytes = {};
    private int from;
    private int to;
    private long digits;
    private boolean zero;
    private int wholeDigits;
    private int fractionDigits;
    private boolean exponent;
    private boolean point;
    private int digitsEnd;

    /** Whether the bytes are digits with an optional sign, fraction and exponent. */
    boolean read(byte[] text, int start, int end) {
        if (start == end || end - start > MAX_CHARS) {
            return false;
        }
        bytes = text;
        from = start;
        to = end;
        digits = 0;
        zero = true;
        int first = afterSign(start);
        int at = readDigits(first);
        wholeDigits = at - first;
        point = at < end && text[at] == '.';
        fractionDigits = point ? readDigits(at + 1) - at - 1 : 0;
        at += point ? fractionDigits + 1 : 0;
        digitsEnd = at;
        exponent = at < end;
        return wholeDigits + fractionDigits > 0 && (!exponent || isExponent(at));
    }

    private int afterSign(int at) {
        return at < to && (bytes[at] == '-' || bytes[at] == '+') ? at + 1 : at;
    }

    private int readDigits(int start) {
        byte[] text = bytes;
        long value = digits;
        long anyBits = 0;
        int at = start;
        while (at < to && text[at] >= '0' && text[at] <= '9') {
            value = value * 10 + (text[at++] - '0');
            anyBits |= value;
        }
        digits = value;
        zero &= anyBits == 0;
        return at;
    }

    private boolean isExponent(int letter) {
        int first = afterSign(letter + 1);
        for (int at = first; at < to; at++) {
            if (bytes[at] < '0' || bytes[at] > '9') {
                return false;
            }
        }
        return (bytes[letter] | 0x20) == 'e' && first < to && to - first <= MAX_EXPONENT_DIGITS;
    }

    /** Whether it was written with no point and no exponent. */
    public boolean isInteger() {
        return !point && !exponent;
    }

    public boolean hasPoint() {
        return point;
    }

    public boolean hasExponent() {
        return exponent;
    }

    /** Whether it has so many whole digits that a spreadsheet shortens it to a few and an exponent. */
    public boolean isLongAsAnId() {
        return (exponent || wholeDigits >= SHORTENED_DIGITS) && wholeLength() >= SHORTENED_DIGITS;
    }

    /** Whether it is written as identifiers are, and numbers hardly ever: with a plus, leading zeros, or like 12E3. */
    public boolean looksLikeCode() {
        return bytes[from] == '+'
                || (wholeDigits > 1 && bytes[afterSign(from)] == '0')
                || (exponent && !point && afterSign(digitsEnd + 1) == digitsEnd + 1);
    }

    /** Whether it ends in a point with no digits after it, as in "3.". */
    public boolean endsWithPoint() {
        return point && fractionDigits == 0;
    }

    /** The digits from the first that is not zero to the last. */
    int significantDigits() {
        int first = firstSignificant();
        int last = lastSignificant();
        int pointAt = afterSign(from) + wholeDigits;
        return zero ? 0 : last - first + (first < pointAt && pointAt < last ? 0 : 1);
    }

    /**
     * Whether storing the number as this double would change it: the double, printed to as many digits as were sent,
     * gives other digits. Always false for a number written as an integer.
     */
    public boolean changesAs(double nearest) {
        int length = wholeDigits + fractionDigits;
        boolean isPlainlyKept = length <= EXACT_DOUBLE_DIGITS
                ? zero || Math.abs(nearest) >= Double.MIN_NORMAL
                : !exponent && length <= LONG_DIGITS && Decimals.printsAs(Math.abs(nearest), digits, fractionDigits);
        if (isPlainlyKept || isInteger()) {
            return false;
        }
        if (Double.isInfinite(nearest)) {
            return true;
        }
        BigDecimal sent = exact().stripTrailingZeros();
        BigDecimal twiceTheError = new BigDecimal(nearest).subtract(sent).abs().multiply(BigDecimal.valueOf(2));
        // At a power of two, the shortest text of a double need not be the nearest one of its length.
        return twiceTheError.compareTo(sent.ulp()) > 0 && sent.compareTo(PlainText.shortest(nearest, false)) != 0;
    }

    /** The digits before the point once the exponent is applied. Below 0.1 it is negative. */
    public int wholeLength() {
        int digitsBefore = afterSign(from) + wholeDigits - firstSignificant();
        return zero ? 0 : digitsBefore + (digitsBefore < 0 ? 1 : 0) + exponentValue();
    }

    /** The decimal places that it needs. */
    int decimalPlaces() {
        return Math.max(0, significantDigits() - wholeLength());
    }

    private int firstSignificant() {
        int at = afterSign(from);
        while (at < digitsEnd && bytes[at] <= '0') {
            at++;
        }
        return at;
    }

    private int lastSignificant() {
        int at = digitsEnd - 1;
        while (at > from && bytes[at] <= '0') {
            at--;
        }
        return at;
    }

    private int exponentValue() {
        int value = 0;
        for (int at = afterSign(digitsEnd + 1); at < to; at++) {
            value = value * 10 + (bytes[at] - '0');
        }
        return exponent && bytes[digitsEnd + 1] == '-' ? -value : value;
    }

    /** The value times ten to this power, if that is plainly a whole number of up to 18 digits. */
    long scaled(int scale) {
        if (exponent || fractionDigits > scale || wholeDigits + scale > LONG_DIGITS) {
            return UNKNOWN;
        }
        long value = digits * Decimals.powerOfTen(scale - fractionDigits);
        return bytes[from] == '-' ? -value : value;
    }

    /** The value of an integer that {@link #fitsLong}. */
    public long longValue() {
        long value = scaled(0);
        return value != UNKNOWN ? value : exact().longValue();
    }

    public boolean fitsLong() {
        int length = wholeLength();
        return length <= LONG_DIGITS
                || (length == LONG_DIGITS + 1 && exact().toBigInteger().bitLength() < Long.SIZE);
    }

    /** Whether this integer is exactly that double. */
    public boolean isExactly(double rounded) {
        long value = scaled(0);
        return value != UNKNOWN ? value == (long) rounded : new BigDecimal(rounded).compareTo(exact()) == 0;
    }

    BigDecimal exact() {
        return new BigDecimal(new String(bytes, from, to - from, StandardCharsets.US_ASCII));
    }

    public double nearestDouble() {
        if (!exponent && wholeDigits + fractionDigits <= EXACT_DOUBLE_DIGITS) {
            double value = Decimals.quotient(digits, fractionDigits);
            return bytes[from] == '-' ? -value : value;
        }
        return JavaDoubleParser.parseDouble(bytes, from, to - from);
    }

    float nearestFloat() {
        return JavaFloatParser.parseFloat(bytes, from, to - from);
    }

    /** Whether this rounded form of the number is finite, and is zero only if the number itself is. */
    public boolean survivesAs(double rounded) {
        return Double.isFinite(rounded) && (rounded != 0 || zero);
    }
}
