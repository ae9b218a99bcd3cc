package dev.firn;

import dev.firn.model.table.TableName;
import dev.firn.record.format.UnreadableBodyException;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.source.ListenerRunner;
import dev.firn.source.files.FileLoad;
import dev.firn.source.files.FileRoute;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.DefaultApplicationArguments;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.context.TypeExcludeFilter;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.type.classreading.MetadataReader;
import org.springframework.core.type.classreading.MetadataReaderFactory;

/** {@code java -jar firn.jar load <location> <table>}: loads files with the service's settings, but with no server and no route. */
final class LoadCommand {
    static final String NAME = "load";
    static final int LOADED = 0;
    static final int NOT_ALL_LOADED = 1;
    static final int INVALID = 2;
    static final int DEAD_LETTERS = 3;

    private static final String USAGE = """
            Usage: java -jar firn.jar load <folder, file or s3://bucket/prefix> <table> [options] [--firn.setting=value ...]
              --pattern=*.csv      load only the files that match; separate several patterns by commas
              --format=csv         json, ndjson, csv, tsv, avro or parquet, whatever the files' names say
              --metadata-columns   add _file_location and _file_modified to each row
              --quiet-time=2s      how long a local file must stay unchanged to count as whole
              --retry              load again what a rollback removed; for one file, what was added to it
              --from-start         load one file whole once more, beside the rows that the table has of it""";
    private static final Set<String> VALUES = Set.of("pattern", "format", "quiet-time");
    private static final Set<String> FLAGS = Set.of("metadata-columns", "retry", "from-start");

    private LoadCommand() {}

    /** Takes the arguments after the command's name, and returns the exit status. */
    static int run(String[] args, PrintStream out) {
        ApplicationArguments arguments = new DefaultApplicationArguments(args);
        FileRoute route;
        try {
            route = routeOf(arguments);
        } catch (IllegalArgumentException | UnreadableBodyException e) {
            out.println(e.getMessage());
            out.println(USAGE);
            return INVALID;
        }
        FileLoad.Again again = arguments.containsOption("from-start")
                ? FileLoad.Again.FROM_START
                : arguments.containsOption("retry") ? FileLoad.Again.FROM_PLACE : FileLoad.Again.NO;
        FileLoad.Result result;
        try (ConfigurableApplicationContext firn = start(args)) {
            result = firn.getBean(FileLoad.class).run(route, again);
        } catch (IOException | InterruptedException | RuntimeException e) {
            out.println(Futures.describe(e));
            return NOT_ALL_LOADED;
        }
        out.println(result.summary());
        if (result.deadLetters() > 0) {
            out.printf(
                    "The table %2$s has taken %1$d bad %3$s%n",
                    result.deadLetters(),
                    TableName.parse(route.table()).deadLetters(),
                    result.deadLetters() == 1 ? "record" : "records");
        }
        result.failure().ifPresent(out::println);
        return result.failure().isPresent() ? NOT_ALL_LOADED : result.deadLetters() > 0 ? DEAD_LETTERS : LOADED;
    }

    private static FileRoute routeOf(ApplicationArguments arguments) {
        // Every setting has a dot in its name.
        for (String option : arguments.getOptionNames()) {
            int values =
                    Objects.requireNonNull(arguments.getOptionValues(option)).size();
            if (!option.contains(".")
                    && !(values == 0 ? FLAGS : values == 1 ? VALUES : Set.<String>of()).contains(option)) {
                throw new IllegalArgumentException(
                        "Invalid option --%s: give each of these at most once, as it is shown".formatted(option));
            }
        }
        List<String> words = arguments.getNonOptionArgs();
        if (words.size() != 2) {
            throw new IllegalArgumentException("Invalid arguments: give one location and one table");
        }
        return new FileRoute(
                words.get(0),
                words.get(1),
                valueOf(arguments, "pattern")
                        .map(all -> List.of(all.strip().split("\\s*,\\s*")))
                        .orElse(List.of()),
                valueOf(arguments, "format").orElse(null),
                Duration.ofDays(1),
                DurationStyle.detectAndParse(valueOf(arguments, "quiet-time").orElse("2s")),
                arguments.containsOption("metadata-columns"),
                Map.of());
    }

    private static Optional<String> valueOf(ApplicationArguments arguments, String option) {
        return Optional.ofNullable(arguments.getOptionValues(option)).map(values -> values.get(0));
    }

    private static ConfigurableApplicationContext start(String[] args) {
        SpringApplication application = new SpringApplication(Firn.class);
        application.setWebApplicationType(WebApplicationType.NONE);
        application.setLogStartupInfo(false);
        application.addInitializers(context -> {
            context.getBeanFactory().registerSingleton("withoutApi", new WithoutApi());
            context.addBeanFactoryPostProcessor(
                    beans -> Stream.of(beans.getBeanNamesForType(ListenerRunner.class, true, false))
                            .forEach(((BeanDefinitionRegistry) beans)::removeBeanDefinition));
        });
        return application.run(args);
    }

    /** Leaves out the endpoints. Their settings stay known, so that the service's own configuration can be used. */
    private static final class WithoutApi extends TypeExcludeFilter {
        @Override
        public boolean match(MetadataReader type, MetadataReaderFactory types) {
            return type.getClassMetadata().getClassName().startsWith("dev.firn.api.")
                    && !type.getAnnotationMetadata().hasAnnotation(ConfigurationProperties.class.getName());
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof WithoutApi;
        }

        @Override
        public int hashCode() {
            return WithoutApi.class.hashCode();
        }
    }
}
