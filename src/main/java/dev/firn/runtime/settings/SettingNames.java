package dev.firn.runtime.settings;

import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.core.ResolvableType;

/** All valid setting names, as found in the records that settings are bound to and in their lists and maps. */
final class SettingNames {
    private static final String ANY_INDEX = "[]";
    private static final String ANY_KEY = "*";
    private static final String ANYTHING = "**";
    private static final int MAX_CHARS = 200;

    private final List<List<String>> patterns = new ArrayList<>();

    void add(String prefix, Class<?> settings) {
        add(List.of(prefix.split("\\.")), ResolvableType.forClass(settings));
    }

    /**
     * The valid name that is spelt most like this one, with this one's list indexes and map keys filled in. For a name
     * that is valid, the result equals that name.
     */
    ConfigurationPropertyName nearest(ConfigurationPropertyName name) {
        return patterns.stream()
                .map(pattern -> fill(pattern, name))
                .min(Comparator.comparing((ConfigurationPropertyName real) -> !real.equals(name))
                        .thenComparingInt(real -> distance(real, name))
                        .thenComparingInt(real -> Math.abs(real.getNumberOfElements() - name.getNumberOfElements())))
                .orElseThrow();
    }

    /** How many letters and digits differ. Separators do not count, as an environment variable has only one kind. */
    static int distance(ConfigurationPropertyName one, ConfigurationPropertyName other) {
        return LevenshteinDistance.getDefaultInstance().apply(letters(one), letters(other));
    }

    private void add(List<String> name, ResolvableType type) {
        // A group, a list or a map may be given as empty.
        patterns.add(name);
        Class<?> raw = type.toClass();
        if (raw.isRecord()) {
            for (RecordComponent part : raw.getRecordComponents()) {
                add(
                        child(name, DataObjectPropertyName.toDashedForm(part.getName())),
                        ResolvableType.forType(part.getGenericType()));
            }
        } else if (Collection.class.isAssignableFrom(raw)) {
            add(child(name, ANY_INDEX), type.asCollection().getGeneric(0));
        } else if (Map.class.isAssignableFrom(raw)) {
            ResolvableType value = type.asMap().getGeneric(1);
            add(child(name, value.toClass().isRecord() ? ANY_KEY : ANYTHING), value);
        }
    }

    private static ConfigurationPropertyName fill(List<String> pattern, ConfigurationPropertyName name) {
        int length = name.getNumberOfElements();
        Iterator<String> indexes = IntStream.range(0, length)
                .filter(name::isNumericIndex)
                .mapToObj(at -> name.getElement(at, Form.ORIGINAL))
                .iterator();
        StringBuilder filled = new StringBuilder();
        for (int at = 0; at < pattern.size(); at++) {
            switch (pattern.get(at)) {
                case ANY_INDEX ->
                    filled.append('[')
                            .append(indexes.hasNext() ? indexes.next() : "0")
                            .append(']');
                case ANY_KEY -> filled.append(at < length ? element(name, at) : ".name");
                case ANYTHING -> IntStream.range(at, length).forEach(rest -> filled.append(element(name, rest)));
                default -> filled.append('.').append(pattern.get(at));
            }
        }
        return ConfigurationPropertyName.adapt(filled.substring(1), '.');
    }

    private static String element(ConfigurationPropertyName name, int at) {
        String text = name.getElement(at, Form.ORIGINAL);
        return name.chop(at + 1).isLastElementIndexed() ? "[" + text + "]" : "." + text;
    }

    private static String letters(ConfigurationPropertyName name) {
        String letters = name.toString().toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "");
        return letters.substring(0, Math.min(letters.length(), MAX_CHARS));
    }

    private static List<String> child(List<String> name, String element) {
        return Stream.concat(name.stream(), Stream.of(element)).toList();
    }
}
