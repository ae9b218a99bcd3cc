package dev.firn.source.routing;

import dev.firn.model.table.TableName;
import java.text.Normalizer;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** The names of the tables that a field's values lead to. */
final class RoutedNames {
    private static final Pattern NOT_IN_NAMES = Pattern.compile("[^a-z0-9]+");
    // ASCII's signs, and the punctuation and spaces of any script.
    private static final Pattern SEPARATORS = Pattern.compile("[\\p{ASCII}\\p{P}\\p{Z}&&[^a-z0-9]]+");
    private static final int DIGEST_DIGITS = 12;

    private RoutedNames() {}

    /** {@code base_value}, or the base itself if the value gives no name that a table may have. */
    static TableName of(TableName base, @Nullable String value) {
        String suffix = value == null ? "" : suffixOf(value);
        TableName name = new TableName(base.namespace(), base.table() + "_" + suffix);
        return suffix.isEmpty() || name.isDeadLetters() || name.table().length() > TableName.MAX_PART_LENGTH
                ? base
                : name;
    }

    /** A name can hold only a-z and digits, so a value with other letters gets a digest of them, after two underscores. */
    private static String suffixOf(String value) {
        String words = joined(SEPARATORS, Normalizer.normalize(value.toLowerCase(Locale.ROOT), Normalizer.Form.NFC));
        String readable = joined(NOT_IN_NAMES, StringUtils.stripAccents(words).toLowerCase(Locale.ROOT));
        if (readable.equals(words)) {
            return words;
        }
        return (readable.isEmpty() ? "" : readable + "_") + "_"
                + DigestUtils.sha256Hex(words).substring(0, DIGEST_DIGITS);
    }

    private static String joined(Pattern separators, String text) {
        return separators.matcher(text).replaceAll(" ").strip().replace(' ', '_');
    }
}
