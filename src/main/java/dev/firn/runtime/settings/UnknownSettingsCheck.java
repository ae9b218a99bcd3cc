package dev.firn.runtime.settings;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.diagnostics.FailureAnalyzedException;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.stereotype.Component;

/**
 * Stops the start at a setting under {@code firn} that nothing reads, and names the nearest real one. It runs before any is
 * bound, as a misspelt name may be why binding would fail. It never shows a value.
 */
@Component
final class UnknownSettingsCheck implements BeanFactoryPostProcessor {

    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("firn");
    private static final int MAX_TYPOS_IN_A_VARIABLE = 3;
    private static final int CHARS_A_TYPO = 5;
    // Kubernetes sets these for each Service, such as one named firn or firn-kafka.
    private static final Pattern SERVICE_LINK = Pattern.compile(".*_(SERVICE_HOST|SERVICE_PORT(_.*)?|PORT(_\\d+_.*)?)");

    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
        List<Class<?>> types = Stream.of(beans.getBeanDefinitionNames())
                .<Class<?>>map(name -> Objects.requireNonNullElse(beans.getType(name, false), Object.class))
                .filter(Class::isRecord)
                .toList();
        Set<String> mistakes =
                mistakes(types, beans.getBean(ConfigurableEnvironment.class).getPropertySources());
        if (!mistakes.isEmpty()) {
            throw new FailureAnalyzedException(String.join("\n", mistakes), "Correct the name, or remove the setting.");
        }
    }

    static Set<String> mistakes(List<Class<?>> settings, Iterable<PropertySource<?>> sources) {
        SettingNames real = new SettingNames();
        for (Class<?> type : settings) {
            ConfigurationProperties bound =
                    AnnotatedElementUtils.findMergedAnnotation(type, ConfigurationProperties.class);
            if (bound != null) {
                real.add(bound.prefix(), type);
            }
        }
        Set<String> mistakes = new TreeSet<>();
        for (PropertySource<?> source : sources) {
            if (source instanceof EnumerablePropertySource<?> listed) {
                for (String key : listed.getPropertyNames()) {
                    (source instanceof SystemEnvironmentPropertySource ? ofVariable(key, real) : ofProperty(key, real))
                            .map(nearest ->
                                    "Cannot use the unknown setting %s: the nearest is %s".formatted(key, nearest))
                            .ifPresent(mistakes::add);
                }
            }
        }
        return mistakes;
    }

    /** What was probably meant, if this is no setting. */
    private static Optional<String> ofProperty(String key, SettingNames real) {
        ConfigurationPropertyName name = ConfigurationPropertyName.adapt(key, '.');
        return Optional.of(name)
                .filter(ROOT::isAncestorOf)
                .map(real::nearest)
                .filter(nearest -> !nearest.equals(name))
                .map(Object::toString);
    }

    /**
     * The environment variable that was probably meant, if this one is a misspelt setting. A variable such as
     * FIRN_TOKEN may well be the user's own, so one that is not close to any setting is accepted.
     */
    private static Optional<String> ofVariable(String key, SettingNames real) {
        ConfigurationPropertyName name = ConfigurationPropertyName.adapt(
                key.toLowerCase(Locale.ROOT)
                        .replaceAll("_(\\d+)(?=_|$)", "[$1]")
                        .replace('_', '.'),
                '.');
        if (!ROOT.isAncestorOf(name) || SERVICE_LINK.matcher(key).matches()) {
            return Optional.empty();
        }
        ConfigurationPropertyName nearest = real.nearest(name);
        // Allow fewer typos in a short name, which may be close to a setting by chance, as FIRN_URL is to FIRN_AUTH.
        int typos = Math.min(MAX_TYPOS_IN_A_VARIABLE, (key.length() - "FIRN_".length()) / CHARS_A_TYPO);
        boolean meantForFirn = SettingNames.distance(nearest, name) <= typos;
        return meantForFirn && !sets(key, nearest) ? Optional.of(asVariable(nearest)) : Optional.empty();
    }

    /** Whether this environment variable sets this setting. Spring accepts several spellings, so this asks Spring. */
    private static boolean sets(String variable, ConfigurationPropertyName setting) {
        ConfigurationPropertySource alone = ConfigurationPropertySource.from(new SystemEnvironmentPropertySource(
                StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME, Map.of(variable, "")));
        return alone != null && alone.getConfigurationProperty(setting) != null;
    }

    private static String asVariable(ConfigurationPropertyName name) {
        return name.toString()
                .replaceAll("[.\\[]", "_")
                .replaceAll("[-\\]]", "")
                .toUpperCase(Locale.ROOT);
    }
}
