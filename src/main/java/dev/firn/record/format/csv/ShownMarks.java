package dev.firn.record.format.csv;

import dev.firn.record.tape.DecimalMark;
import java.util.EnumSet;
import java.util.Set;

/**
 * Finds a file's decimal mark from its numbers. Only files split by semicolons or tabs are searched: semicolons are usual
 * where the mark is a comma, and tabs are used with either mark.
 */
final class ShownMarks {
    private final char delimiter;
    private final Set<DecimalMark> shown = EnumSet.noneOf(DecimalMark.class);
    private final Set<DecimalMark> inRow = EnumSet.noneOf(DecimalMark.class);
    private final byte[] buffer = new byte[DecimalMark.MAX_CHARS];

    ShownMarks(char delimiter) {
        this.delimiter = delimiter;
    }

    /** Whether further rows could change the {@link #mark}. */
    boolean isOpen() {
        return (delimiter == ';' || delimiter == '\t') && shown.size() < 2;
    }

    /** Looks at cells of these bytes. What they show counts once {@link #acceptRow} is called. */
    CsvRowSplitter.Cells cellsOf(byte[] in) {
        inRow.clear();
        return (index, from, to, escaped) -> {
            DecimalMark own = isOpen() ? DecimalMark.shownBy(in, from, to, buffer) : null;
            if (own != null) {
                inRow.add(own);
            }
        };
    }

    void acceptRow() {
        shown.addAll(inRow);
    }

    DecimalMark mark() {
        if (shown.isEmpty()) {
            return delimiter == ';' ? DecimalMark.UNKNOWN : DecimalMark.POINT;
        }
        return shown.size() == 1 ? shown.iterator().next() : DecimalMark.UNKNOWN;
    }
}
