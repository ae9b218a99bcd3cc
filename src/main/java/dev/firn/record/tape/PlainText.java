package dev.firn.record.tape;

import java.math.BigDecimal;
import java.time.Duration;
import org.apache.commons.lang3.StringUtils;
import tools.jackson.core.io.NumberOutput;

/** How floating-point numbers and times of day are spelt wherever Firn turns them into text. */
public final class PlainText {
    // From here on, not every integer is a double.
    private static final double FIRST_ROUNDED_INTEGER = 0x1p53;

    private PlainText() {}

    /** The fewest digits that identify this double or float, without an exponent: 25000000 or 0.0005. */
    public static String of(double value, boolean isFloat) {
        if (!Double.isFinite(value)) {
            return Double.toString(value);
        }
        String digits = shortest(Math.abs(value), isFloat).toPlainString();
        return Math.copySign(1, value) < 0 ? "-" + digits : digits;
    }

    /** The same as a JSON number. It ends in {@code .0} where the integer would be read back as another value. */
    public static String asJson(double value, boolean isFloat) {
        String text = of(value, isFloat);
        boolean isRounded = Math.abs(value) >= (isFloat ? 0x1p24 : FIRST_ROUNDED_INTEGER)
                && new BigDecimal(text).compareTo(new BigDecimal(value)) != 0;
        return isRounded || text.equals("-0") ? text + ".0" : text;
    }

    /** A time since midnight, such as 10:30:00. MySQL's may be negative or longer than a day: -00:01:30.250000. */
    public static String of(Duration sinceMidnight) {
        Duration time = sinceMidnight.abs();
        int nanos = time.toNanosPart();
        String fraction = nanos % 1000 == 0 ? padded(nanos / 1000, 6) : padded(nanos, 9);
        return (sinceMidnight.isNegative() ? "-" : "") + padded(time.toHours(), 2) + ":"
                + padded(time.toMinutesPart(), 2) + ":" + padded(time.toSecondsPart(), 2)
                + (nanos == 0 ? "" : "." + fraction);
    }

    /**
     * The shortest decimal that identifies the value. It uses Jackson, because Java 17's own {@code toString} gives
     * more digits than needed for some numbers.
     */
    public static BigDecimal shortest(double value, boolean isFloat) {
        String text = isFloat ? NumberOutput.toString((float) value, true) : NumberOutput.toString(value, true);
        return new BigDecimal(text).stripTrailingZeros();
    }

    private static String padded(long number, int digits) {
        return StringUtils.leftPad(Long.toString(number), digits, '0');
    }
}
