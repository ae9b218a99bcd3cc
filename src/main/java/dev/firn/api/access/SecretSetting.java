package dev.firn.api.access;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A secret that one setting holds, or that lies in the file which the setting with the suffix {@code -file} names. No
 * message of this class quotes the secret.
 *
 * @param name the first of those two settings
 */
record SecretSetting(
        String name, @Nullable String value, @Nullable String file) {
    private static final int MAX_FILE_BYTES = 1 << 20;
    private static final String BYTE_ORDER_MARK = "\uFEFF";

    /** Checks that exactly one of the two settings is set. */
    static void requireOne(String name, @Nullable String value, @Nullable String file) {
        if ((value == null) == (file == null)) {
            throw new IllegalArgumentException(
                    "Invalid %s: set either it or %s-file".formatted(name, lastPartOf(name)));
        }
    }

    /** Reads the secret, without the white space that editors and {@code echo} put around it. */
    String read() {
        String secret = (value != null ? value : readFile()).strip();
        // Spring leaves a placeholder that it cannot resolve as it is, which would make a guessable secret.
        if (secret.startsWith("${")) {
            throw invalid("it is a placeholder, so set the variable that it names");
        }
        return secret;
    }

    /** Only a regular file can be read again. A pipe, such as the shell's {@code <(command)}, gives its content once. */
    boolean mayChange() {
        return file != null && Files.isRegularFile(Path.of(file));
    }

    /** What messages call the secret, such as {@code token}. */
    String noun() {
        return lastPartOf(name);
    }

    IllegalArgumentException invalid(String hint) {
        return new IllegalArgumentException("Invalid %s: %s".formatted(this, hint));
    }

    private String readFile() {
        try {
            Path path = Path.of(Objects.requireNonNull(file));
            if (Files.size(path) > MAX_FILE_BYTES) {
                throw invalid("name a file that holds only the " + noun());
            }
            return Files.readString(path).replace(BYTE_ORDER_MARK, "");
        } catch (IOException e) {
            throw invalid("name a readable UTF-8 file (" + e + ")");
        }
    }

    private static String lastPartOf(String name) {
        return name.substring(name.lastIndexOf('.') + 1);
    }

    @Override
    public String toString() {
        return file == null ? name : name + "-file " + file;
    }
}
