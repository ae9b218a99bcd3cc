package dev.firn.record.format.json;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.piece.Enclosure;
import dev.firn.record.format.piece.PieceList;
import dev.firn.record.format.piece.StreamWindow;
import java.io.IOException;

/** Cuts NDJSON between its lines. */
public final class NdjsonCutter {
    private NdjsonCutter() {}

    /** Reads the whole stream. */
    public static void cut(StreamWindow window, PieceList pieces) throws IOException {
        int from = 0;
        while (true) {
            byte[] in = window.bytes();
            int at = (int) Math.min(in.length, Math.max(from, pieces.dueOffset() - 1 - window.offset()));
            while (at < in.length && in[at] != '\n') {
                at++;
            }
            if (at < in.length && (window.isLast() || showsNextLine(in, at + 1) || !window.canSlide(at))) {
                from = at + 1;
                int textEnd = at > 0 && in[at - 1] == '\r' ? at - 1 : at;
                if (pieces.isRequiredCut(window.offset() + textEnd)) {
                    pieces.cut(window.mark(textEnd), Enclosure.NONE, 0);
                }
                // A piece that began with a lone bracket would be read as indented JSON, and not line by line.
                if (!NdjsonReader.isIndentedJson(new Payload(InputFormat.NDJSON, in, from, in.length, null, null))) {
                    pieces.cut(window.mark(from), Enclosure.NONE, 0);
                }
            } else if (window.isLast()) {
                pieces.cut(window.mark(in.length), Enclosure.NONE, 0);
                return;
            } else {
                window.slide(at);
                from = 0;
            }
        }
    }

    /** Whether enough text follows to tell a lone bracket: a byte order mark and two more characters. */
    private static boolean showsNextLine(byte[] in, int from) {
        int wanted = 5;
        for (int at = from; at < in.length && wanted > 0; at++) {
            wanted -= (in[at] & 0xff) > ' ' ? 1 : 0;
        }
        return wanted == 0;
    }
}
