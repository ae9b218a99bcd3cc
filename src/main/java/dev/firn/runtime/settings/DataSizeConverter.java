package dev.firn.runtime.settings;

import java.util.Locale;
import org.springframework.boot.context.properties.ConfigurationPropertiesBinding;
import org.springframework.core.convert.converter.Converter;
import org.springframework.stereotype.Component;
import org.springframework.util.unit.DataSize;

/** Reads a size whose unit is in any case, such as {@code 4kB}. Spring takes capitals alone. */
@Component
@ConfigurationPropertiesBinding
final class DataSizeConverter implements Converter<String, DataSize> {
    @Override
    @SuppressWarnings("NullAway") // Spring takes null for a setting that is given as empty.
    public DataSize convert(String text) {
        return text.isBlank() ? null : DataSize.parse(text.toUpperCase(Locale.ROOT));
    }
}
