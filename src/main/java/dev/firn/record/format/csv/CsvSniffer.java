package dev.firn.record.format.csv;

import dev.firn.record.format.CsvContext.Header;
import dev.firn.record.format.csv.CsvSample.Row;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/** Chooses the delimiter of CSV, by how well its first rows fit their header when each candidate splits them. */
final class CsvSniffer {
    private static final int SPLITS_HEADER = 100;

    private CsvSniffer() {}

    /** The reading by the delimiter that explains the rows best. Of equals, the first wins. */
    static HeaderFinder best(
            byte[] in, int from, String delimiters, char expected, Header stated, Set<String> columns) {
        List<HeaderFinder> readings = delimiters
                .chars()
                .mapToObj(delimiter ->
                        new HeaderFinder(in, new CsvSample(in, from, (char) delimiter, columns), expected, stated))
                .toList();
        boolean needsNoTitle = readings.stream().anyMatch(reading -> fitsFromFirstRow(reading, expected));
        return readings.stream()
                .filter(reading -> reading.header == 0 || !needsNoTitle)
                .max(Comparator.comparingInt(reading -> score(reading, expected)))
                .orElseThrow();
    }

    /** The sample whose delimiter splits the most rows into this many cells. Of equals, the one that explains the rows best. */
    static CsvSample bestFor(int width, byte[] in, int from, String delimiters, char expected) {
        return delimiters
                .chars()
                .mapToObj(delimiter -> new HeaderFinder(
                        in, new CsvSample(in, from, (char) delimiter, Set.of()), expected, Header.ABSENT))
                .max(Comparator.comparingLong((HeaderFinder each) -> each.sample.rows.stream()
                                .filter(row -> row.width() == width || (row.width() == width + 1 && row.endsEmpty()))
                                .count())
                        .thenComparingInt(reading -> score(reading, expected)))
                .orElseThrow()
                .sample;
    }

    /**
     * Whether the content type's usual delimiter makes the first row a header that the second row and most others fit.
     */
    private static boolean fitsFromFirstRow(HeaderFinder reading, char expected) {
        CsvSample sample = reading.sample;
        List<Row> rows = sample.rows;
        return sample.delimiter == expected
                && reading.header == 0
                && rows.size() > 1
                && rows.get(0).width() > 1
                && !rows.get(0).spaced()
                && rows.get(1).fits(rows.get(0))
                && !sample.hasValues(rows.get(0))
                && 4 * reading.fitting(0) >= 3 * rows.size();
    }

    private static int score(HeaderFinder reading, char expected) {
        CsvSample sample = reading.sample;
        List<Row> rows = sample.rows;
        int header = reading.header;
        if (header < rows.size() && rows.get(header).width() > 1) {
            int misfits = rows.size() - header - reading.fitting(header);
            return (sample.delimiter == '\t' && expected == '\t' ? 3 : 1) * SPLITS_HEADER
                    + reading.fitting(header)
                    - misfits;
        }
        // This delimiter does not split the header. If it splits most other rows, prefer it anyway, so that the body is
        // refused for its header and not stored as one column. That does not apply to bars, which are common within the
        // cells of a one-column file, nor to anything but tabs in TSV.
        long split = rows.stream()
                .filter(row -> row.width() > 1 && !row.strayQuote())
                .count();
        boolean isLikely = expected == '\t' ? sample.delimiter == '\t' : sample.delimiter != '|';
        if (isLikely && split > 0 && 2 * split > rows.size() - 1) {
            return 2;
        }
        return sample.delimiter == expected ? 1 : 0;
    }
}
