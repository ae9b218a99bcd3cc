package dev.firn;

import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final String ROOT = "dev.firn.";
    private static final JavaClasses MAIN = new ClassFileImporter()
            .importUrl(Firn.class.getProtectionDomain().getCodeSource().getLocation());

    /** What each package may import. docs/architecture.md draws the same. */
    private static final Map<String, List<String>> ARROWS = Map.ofEntries(
            entry("durability", List.of()),
            entry("manifest", List.of("durability")),
            entry("catalog", List.of("manifest", "durability")),
            entry("batch", List.of()),
            entry("schema", List.of("batch")),
            entry("decode", List.of("schema", "batch")),
            entry("parquet", List.of("batch")),
            entry("commit", List.of("catalog")),
            entry("deadletter", List.of("commit", "catalog", "parquet", "batch")),
            entry("writer", List.of("deadletter", "commit", "catalog", "parquet", "batch")),
            entry(
                    "ingest",
                    List.of("writer", "deadletter", "commit", "catalog", "parquet", "decode", "schema", "batch")),
            entry("queue", List.of("ingest", "commit", "catalog", "decode", "schema", "batch")),
            entry("maintenance", List.of("deadletter", "commit", "catalog", "manifest", "durability")),
            entry("verify", List.of("commit", "catalog", "manifest")),
            entry("inspect", List.of("commit", "catalog", "manifest")),
            entry("access", List.of("catalog")),
            entry("restcatalog", List.of("access", "inspect", "catalog")),
            entry(
                    "http",
                    List.of(
                            "access",
                            "ingest",
                            "queue",
                            "maintenance",
                            "verify",
                            "inspect",
                            "deadletter",
                            "commit",
                            "catalog",
                            "decode",
                            "schema",
                            "batch")));

    @Test
    void importsFollowTheArrows() {
        List<String> against = MAIN.stream()
                .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                .filter(use -> !mayImport(
                        use.getOriginClass().getPackageName(),
                        use.getTargetClass().getPackageName()))
                .map(use -> use.getOriginClass().getName() + " -> "
                        + use.getTargetClass().getName())
                .distinct()
                .toList();

        assertThat(MAIN.size()).isGreaterThan(50);
        assertThat(against).isEmpty();
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.firn.(**)").should().beFreeOfCycles().check(MAIN);
    }

    @Test
    void everyPackageIsCheckedForNulls() {
        assertThat(MAIN.getPackage("dev.firn").getSubpackagesInTree())
                .allMatch(each -> each.isAnnotatedWith(NullMarked.class));
    }

    private static boolean mayImport(String from, String to) {
        return !from.startsWith(ROOT)
                || !to.startsWith(ROOT)
                || top(from).equals(top(to))
                || ARROWS.getOrDefault(top(from), List.of()).contains(top(to));
    }

    private static String top(String packageName) {
        return packageName.substring(ROOT.length()).split("\\.")[0];
    }
}
