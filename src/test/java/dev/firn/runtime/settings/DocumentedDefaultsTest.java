package dev.firn.runtime.settings;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.FirnTableProperties;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.context.annotation.ClassPathScanningCandidateComponentProvider;
import org.springframework.core.ResolvableType;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.type.filter.AnnotationTypeFilter;
import org.springframework.util.ClassUtils;

/** The manual lists every setting and table property, and each default is valid as written there and is the real one. */
class DocumentedDefaultsTest {
    private static final Path SETTINGS_PAGE = Path.of("docs/reference/settings.md");
    private static final Path PROPERTIES_PAGE = Path.of("docs/reference/table-properties.md");
    private static final Pattern CODE = Pattern.compile("`([^`]+)`");
    // What the first element of each list needs, so that its other settings can be tried.
    private static final Map<String, Object> REQUIRED = Map.of(
            "firn.kafka.routes[0].topics",
            "t",
            "firn.kafka.routes[0].table",
            "a.b",
            "firn.postgres.routes[0].url",
            "jdbc:postgresql://db/shop",
            "firn.postgres.routes[0].tables",
            "public.*",
            "firn.postgres.routes[0].table",
            "a.b",
            "firn.files.routes[0].location",
            "/data",
            "firn.files.routes[0].table",
            "a.b",
            "firn.amqp.routes[0].queue",
            "q",
            "firn.amqp.routes[0].table",
            "a.b");

    @Test
    void documentedDefaultsChangeNothing() throws IOException {
        Map<String, Object> documented = new TreeMap<>();
        listed().forEach((name, value) -> value.ifPresent(literal -> documented.put(name, literal)));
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

    @Test
    void listHasEverySettingAndNoOther() throws IOException {
        List<String> real = settings().stream()
                .flatMap(type ->
                        names(type.getAnnotation(ConfigurationProperties.class).value(), ResolvableType.forClass(type)))
                .toList();

        assertThat(real).contains("firn.templates[0].columns[0].doc", "firn.kafka.schema-registry.url");
        assertThat(listed().keySet())
                .filteredOn(name -> name.startsWith("firn."))
                .containsExactlyInAnyOrderElementsOf(real);
    }

    @Test
    void everyTablePropertyIsListed() throws Exception {
        String page = Files.readString(PROPERTIES_PAGE);

        assertThat(FirnTableProperties.class.getFields())
                .extracting(field -> (String) field.get(null))
                .filteredOn(key -> key.startsWith("firn.") && !key.startsWith(FirnTableProperties.STATE_PREFIX))
                .isNotEmpty()
                .allSatisfy(key -> assertThat(page).contains("`" + key + (key.endsWith(".") ? "" : "`")));
    }

    /** The full names of the settings that this type binds. A list of records stands for its first element. */
    private static Stream<String> names(String name, ResolvableType type) {
        Class<?> raw = type.toClass();
        if (raw.isRecord()) {
            return Stream.of(raw.getRecordComponents())
                    .flatMap(part -> names(
                            name + "." + DataObjectPropertyName.toDashedForm(part.getName()),
                            ResolvableType.forType(part.getGenericType())));
        }
        if (raw == List.class && type.getGeneric(0).toClass().isRecord()) {
            return names(name + "[0]", type.getGeneric(0));
        }
        return Stream.of(raw == Map.class ? name + ".*" : name);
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

    /**
     * Each setting on the page, with its default if that is a literal value. A table of settings has the heading "Setting", or
     * "Under" followed by the prefixes that its names share.
     */
    private static Map<String, Optional<String>> listed() throws IOException {
        Map<String, Optional<String>> listed = new TreeMap<>();
        List<String> prefixes = List.of();
        boolean hasDefaults = false;
        for (String line : Files.readAllLines(SETTINGS_PAGE)) {
            String[] cells = line.split("\\|");
            if (cells.length < 3) {
                prefixes = List.of();
            } else if (cells[1].matches(" (Setting|Under) .*")) {
                prefixes = cells[1].startsWith(" Setting")
                        ? List.of("")
                        : code(cells[1]).stream().map(prefix -> prefix + ".").toList();
                hasDefaults = cells[2].equals(" Default ");
            } else {
                boolean literal = hasDefaults && cells[2].matches(" `[^`]+`(, `[^`]+`)* ");
                for (String prefix : prefixes) {
                    add(prefix, code(cells[1]), literal ? code(cells[2]) : List.of(), listed);
                }
            }
        }
        return listed;
    }

    /** A name that begins with a dot, such as {@code .max-keys}, is in the same group as the first name of its row. */
    private static void add(
            String prefix, List<String> names, List<String> defaults, Map<String, Optional<String>> listed) {
        for (int i = 0; i < names.size(); i++) {
            String name = names.get(i).startsWith(".")
                    ? names.get(0).replaceFirst("\\.[^.]+$", "") + names.get(i)
                    : names.get(i);
            listed.put(
                    (prefix + name).replaceAll("\\[[ij]]", "[0]"),
                    defaults.stream().skip(i).findFirst());
        }
    }

    private static List<String> code(String cell) {
        return CODE.matcher(cell).results().map(found -> found.group(1)).toList();
    }
}
