package dev.firn.record.value;

/** Why a value does not fit its column. Conversions return one in place of throwing, as streams of misfits are common. */
public enum Misfit {
    /** It is not of a kind that the column takes. */
    KIND,
    /** It is null, and the column is required. */
    MISSING,
    /** It has more decimal places than the column. */
    FRACTION,
    /** It has more whole digits than the column. */
    RANGE,
    /** The nearest float or double is another number. */
    ROUNDED,
    /** It is text such as 02134, which a number would not give back. */
    CODE,
    /** It is a cell such as 1.500, in a file that does not show its decimal mark. */
    DECIMAL_MARK,
    /** It is a cell such as 7.65629E+17, where the column has had exact numbers. */
    SHORTENED,
    /** It is a timestamp, and the column holds dates. */
    TIME_OF_DAY,
    /** It is a time of day with an offset from UTC. */
    OFFSET,
    /** It is an epoch number, and the table's unit is invalid. */
    EPOCH_UNIT,
    /** It is a number whose unit the table leaves open, and that gives no likely time in any. */
    DOUBTFUL_EPOCH,
    /** It has an offset and an inferred column's times have none, or the other way round. */
    ZONE,
    /** It is a time with more digits than its key or version column holds. */
    TOO_FINE,
    /** It is bytes that are not UTF-8, where other values of its field may be text. */
    NOT_TEXT,
    /** Its truncate partition is below the range of the type. */
    PARTITION_RANGE,
    /** It is a key that its map has with another value. */
    REPEATED_KEY
}
