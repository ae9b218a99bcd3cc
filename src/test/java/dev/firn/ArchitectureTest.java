package dev.firn;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.firn.runtime.memory.MemoryPlan;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final String ROOT = "dev.firn.";
    private static final JavaClasses MAIN = new ClassFileImporter()
            .importUrl(Firn.class.getProtectionDomain().getCodeSource().getLocation());

    /** An area may import only those after it. docs/internals/architecture.md has the same order. */
    private static final List<String> AREAS =
            List.of("api", "source", "ingest", "maintenance", "table", "record", "storage", "model", "runtime");

    @Test
    void importsRunDownward() {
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
    void theCommitProtocolKnowsNothingOfRecords() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..table.dedup",
                        "..table.commit",
                        "..table.catalog",
                        "..storage.io",
                        "..storage.manifest",
                        "..storage.durability")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("dev.firn.record..", "dev.firn.storage.parquet..", "dev.firn.model.vector")
                .check(MAIN);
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

    @Test
    void onlyThreadPoolsMakesThreads() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.firn.runtime.concurrent")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(
                        ".*\\.(Executors|ForkJoinPool|\\w*Thread(PoolExecutor|Factory)|SimpleAsyncTaskExecutor)|java\\.util\\.Timer")
                .orShould()
                .callConstructor(Thread.class, Runnable.class)
                .check(MAIN);
    }

    @Test
    void onlyTheTickerReadsTheTime() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.firn.runtime.concurrent")
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .orShould()
                .callMethod(Instant.class, "now")
                .orShould()
                .callMethod(Clock.class, "systemUTC")
                .check(MAIN);
    }

    @Test
    void onlyTheMemoryPlanReadsTheSizeOfTheHeap() {
        noClasses()
                .that()
                .doNotBelongToAnyOf(MemoryPlan.class)
                .should()
                .callMethod(Runtime.class, "maxMemory")
                .check(MAIN);
    }

    @Test
    void noTwoClassesHaveOneName() {
        assertThat(MAIN.stream()
                        .filter(JavaClass::isTopLevelClass)
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !name.equals("package-info")))
                .doesNotHaveDuplicates();
    }

    private static boolean mayImport(String from, String to) {
        return !from.startsWith(ROOT) || !to.startsWith(ROOT) || areaOf(from) <= areaOf(to);
    }

    private static int areaOf(String packageName) {
        int area = AREAS.indexOf(packageName.substring(ROOT.length()).split("\\.")[0]);
        assertThat(area).as("the area of %s", packageName).isNotNegative();
        return area;
    }
}
