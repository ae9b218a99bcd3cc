package dev.firn.record.value;

import java.util.stream.DoubleStream;
import java.util.stream.LongStream;

/** Arithmetic between doubles and decimals, which are given as up to 18 digits and their number of decimal places. */
final class Decimals {
    // The highest power of ten that a double holds exactly.
    private static final int MAX_PLACES = 22;
    private static final long[] POWERS_OF_TEN =
            LongStream.iterate(1, power -> power * 10).limit(19).toArray();
    private static final double[] DOUBLE_POWERS =
            DoubleStream.iterate(1, power -> power * 10).limit(MAX_PLACES + 1).toArray();

    private Decimals() {}

    static long powerOfTen(int exponent) {
        return POWERS_OF_TEN[exponent];
    }

    /** The nearest double to a decimal of up to 15 digits. Both operands are exact, so only the division rounds. */
    static double quotient(long digits, int places) {
        return (double) digits / DOUBLE_POWERS[places];
    }

    /** Whether a positive double, rounded to {@code places} decimal places, has these digits. */
    static boolean printsAs(double value, long digits, int places) {
        return Math.abs(excess(value, digits, DOUBLE_POWERS[places])) < 0.5;
    }

    /** The nearest double if it {@link #printsAs} the decimal. It is NaN if not, or if two doubles are about as near. */
    static double nearestThatPrintsAs(long digits, int places) {
        if (places > MAX_PLACES) {
            return Double.NaN;
        }
        double power = DOUBLE_POWERS[places];
        double unit = 1 / power;
        // This guess has been rounded three times, so it may be a few doubles off.
        double guess = (double) digits * unit;
        double value = guess - excess(guess, digits, power) * unit;
        double gap = (value - Math.nextDown(value)) * power;
        return Math.abs(excess(value, digits, power)) < 0.499 * Math.min(1, gap) ? value : Double.NaN;
    }

    /** By how much {@code value * power} is more than the digits. */
    private static double excess(double value, long digits, double power) {
        double product = value * power;
        long whole = (long) product;
        // The last term is exactly what the multiplication rounded away.
        return (whole - digits) + (product - whole) + Math.fma(value, power, -product);
    }
}
