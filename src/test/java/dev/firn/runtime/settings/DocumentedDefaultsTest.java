package dev.firn.runtime.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.context.annotation.ClassPathScanningCandidateComponentProvider;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.type.filter.AnnotationTypeFilter;
import org.springframework.util.ClassUtils;

/** Each default in the manual's tables of settings is valid as it is written there, and is the real default. */
class DocumentedDefaultsTest {
    private static final Pattern CODE = Pattern.compile("`([^`]+)`");
    // What the first element of each list needs, so that its other settings can be tried.
    private static final Map<String, Object> REQUIRED = Map.of(
            "firn.kafka.routes[0].topics",
            "t",
            "firn.kafka.routes[0].table",
            "a.b",
            "firn.amqp.routes[0].queue",
            "q",
            "firn.amqp.routes[0].table",
            "a.b");

    @Test
    void documentedDefaultsChangeNothing() throws IOException {
        Map<String, Object> documented = documented();
        List<Class<?>> settings = settings();

        assertThat(documented).hasSizeGreaterThan(25).containsEntry("firn.limits.partition-value", "4kB");
        assertThat(UnknownSettingsCheck.mistakes(settings, List.of(new MapPropertySource("docs", documented))))
                .isEmpty();
        assertThat(settings)
                .allSatisfy(type -> assertThat(bind(type, documented))
                        .usingRecursiveComparison()
                        .ignoringExpectedNullFields()
                        .isEqualTo(bind(type, Map.of())));
    }

    private static Object bind(Class<?> type, Map<String, Object> values) {
        Map<String, Object> all = new HashMap<>(REQUIRED);
        all.putAll(values);
        ApplicationConversionService conversions = new ApplicationConversionService();
        conversions.addConverter(new DataSizeConverter());
        return new Binder(List.of(new MapConfigurationPropertySource(all)), null, conversions)
                .bindOrCreate(type.getAnnotation(ConfigurationProperties.class).value(), type);
    }

    private static List<Class<?>> settings() {
        ClassPathScanningCandidateComponentProvider scanner = new ClassPathScanningCandidateComponentProvider(false);
        scanner.addIncludeFilter(new AnnotationTypeFilter(ConfigurationProperties.class));
        return scanner.findCandidateComponents("dev.firn").stream()
                .map(BeanDefinition::getBeanClassName)
                .filter(name -> !name.contains("Test$"))
                .<Class<?>>map(name -> ClassUtils.resolveClassName(name, null))
                .toList();
    }

    /** The rows whose default is a literal value, from all tables that have the columns Setting or Under, and Default. */
    private static Map<String, Object> documented() throws IOException {
        Map<String, Object> defaults = new TreeMap<>();
        try (Stream<Path> files = Files.walk(Path.of("docs"))) {
            for (Path page :
                    files.filter(file -> file.toString().endsWith(".md")).toList()) {
                String prefix = null;
                for (String line : Files.readAllLines(page)) {
                    String[] cells = line.split("\\|");
                    if (cells.length < 4) {
                        prefix = null;
                    } else if (cells[2].strip().equals("Default") && cells[1].matches(" (Setting|Under).*")) {
                        prefix = code(cells[1]).stream()
                                .map(name -> name + ".")
                                .findFirst()
                                .orElse("");
                    } else if (prefix != null && cells[2].matches(" `[^`{]+`(, `[^`{]+`)* ")) {
                        add(prefix, code(cells[1]), code(cells[2]), defaults);
                    }
                }
            }
        }
        return defaults;
    }

    /** A name such as {@code .max-keys} stands in the group of the row's first. */
    private static void add(String prefix, List<String> names, List<String> values, Map<String, Object> defaults) {
        for (int i = 0; i < Math.min(names.size(), values.size()); i++) {
            String name = names.get(i).startsWith(".")
                    ? names.get(0).replaceFirst("\\.[^.]+$", "") + names.get(i)
                    : names.get(i);
            defaults.put((prefix + name).replace("[i]", "[0]"), values.get(i));
        }
    }

    private static List<String> code(String cell) {
        return CODE.matcher(cell).results().map(found -> found.group(1)).toList();
    }
}
