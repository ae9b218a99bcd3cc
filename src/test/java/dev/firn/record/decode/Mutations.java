package dev.firn.record.decode;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Random;

/** Damages bytes in the ways that reach a parser's corners. */
final class Mutations {
    private static final String[] PIECES = {
        "{",
        "}",
        "[",
        "]",
        "\"",
        ",",
        ";",
        ":",
        "\\",
        "\\u",
        "\\ud800",
        "\n",
        "\r",
        "\t",
        " ",
        "-",
        "+",
        ".",
        "e",
        "0",
        "9999999999",
        "e999",
        "null",
        "true",
        "{}",
        "[]",
        "\"\"",
        "\0",
        "\377\377\377\377",
        "\303",
        "\357\273\277"
    };

    private Mutations() {}

    static byte[] of(byte[] original, Random random) {
        byte[] bytes = original;
        for (int changes = 1 + random.nextInt(3); changes > 0 && bytes.length > 0; changes--) {
            int at = random.nextInt(bytes.length);
            int resume = at;
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            out.write(bytes, 0, at);
            switch (random.nextInt(12)) {
                case 0 -> resume = bytes.length;
                case 1, 2 -> resume = Math.min(bytes.length, at + 1 + random.nextInt(8));
                case 3, 4 -> resume = Math.max(0, at - 1 - random.nextInt(20));
                case 5, 6 -> out.write(bytes[resume++] ^ (1 << random.nextInt(8)));
                default -> {
                    out.writeBytes(PIECES[random.nextInt(PIECES.length)].getBytes(StandardCharsets.ISO_8859_1));
                    resume += random.nextInt(2);
                }
            }
            out.write(bytes, resume, bytes.length - resume);
            bytes = out.toByteArray();
        }
        return bytes;
    }
}
