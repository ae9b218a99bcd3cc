package dev.firn.manual;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every reference to a page of the manual, or to a heading in it, leads somewhere. */
class LinksTest {
    private static final Pattern PAGE_NAME = Pattern.compile("\\bdocs/[\\w/-]+\\.md(#[\\w-]+)?");

    @Test
    void linksBetweenPagesResolve() throws IOException {
        List<Page> pages = new ArrayList<>(Page.under("docs"));
        pages.add(Page.read(Path.of("README.md")));
        pages.add(Page.read(Path.of("CHANGELOG.md")));

        assertThat(pages).flatMap(Page::relativeLinks).hasSizeGreaterThan(100);
        assertThat(pages).flatMap(LinksTest::brokenLinks).isEmpty();
    }

    @Test
    void pagesThatTheCodeAndTheChartNameExist() throws IOException {
        List<String> references = new ArrayList<>();
        for (String folder : List.of("src/main", "src/bench", "helm")) {
            try (Stream<Path> files = Files.walk(Path.of(folder))) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    // This charset reads any bytes, as some of the files are not text.
                    PAGE_NAME
                            .matcher(Files.readString(file, ISO_8859_1))
                            .results()
                            .forEach(name -> references.add(name.group()));
                }
            }
        }

        assertThat(references).isNotEmpty().allMatch(reference -> resolves(Path.of("README.md"), reference));
    }

    @Test
    void missingPagesAndHeadingsAreFound(@TempDir Path folder) throws IOException {
        Files.writeString(folder.resolve("other.md"), "# Other\n## The `key`, again\n```sh\n# comment\n```\n");
        Path file = Files.writeString(folder.resolve("page.md"), """
                # Page
                [a](other.md#the-key-again) [b](#page) [c](https://example.com/x) `[d](code.md)`
                [e](gone.md) [`f`](other.md#comment) [g](#other)
                """);

        assertThat(brokenLinks(Page.read(file)))
                .containsExactly(file + ": gone.md", file + ": other.md#comment", file + ": #other");
    }

    private static List<String> brokenLinks(Page page) {
        return page.relativeLinks().stream()
                .filter(link -> !resolves(page.file(), link))
                .map(link -> page + ": " + link)
                .toList();
    }

    private static boolean resolves(Path from, String link) {
        String[] parts = link.split("#", 2);
        Path target = parts[0].isEmpty() ? from : from.resolveSibling(parts[0]);
        return Files.exists(target)
                && (parts.length == 1 || Page.read(target).anchors().contains(parts[1]));
    }
}
