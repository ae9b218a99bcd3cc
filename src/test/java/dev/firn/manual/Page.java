package dev.firn.manual;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A Markdown page of the manual, as far as tests need to understand it. */
record Page(Path file, String text) {
    private static final Pattern BLOCK = Pattern.compile("```(\\w*)\n(.*?)\n *```", Pattern.DOTALL);
    private static final Pattern INLINE_CODE = Pattern.compile("`[^`\n]*`");
    private static final Pattern LINK = Pattern.compile("]\\(([^)\\s]+)\\)");
    private static final Pattern HEADING = Pattern.compile("^#+ (.*)$", Pattern.MULTILINE);

    /**
     * Code that a reader is meant to run as it stands.
     *
     * @param language {@code sh} or {@code python}
     * @param output what the page shows as its result, if anything
     */
    record Example(String language, String code, @Nullable String output) {}

    static Page read(Path file) {
        try {
            return new Page(file, Files.readString(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The pages in this folder and below it. */
    static List<Page> under(String folder) throws IOException {
        try (Stream<Path> files = Files.walk(Path.of(folder))) {
            return files.filter(file -> file.toString().endsWith(".md"))
                    .sorted()
                    .map(Page::read)
                    .toList();
        }
    }

    /**
     * The shell and Python blocks that stand before the first section, and the later ones whose result the page
     * shows. A result is a {@code json} or {@code text} block directly after the code.
     */
    List<Example> examples() {
        int firstSection = text.contains("\n## ") ? text.indexOf("\n## ") : text.length();
        List<MatchResult> blocks = BLOCK.matcher(text).results().toList();
        List<Example> examples = new ArrayList<>();
        for (int i = 0; i < blocks.size(); i++) {
            MatchResult block = blocks.get(i);
            String output = i + 1 < blocks.size() && isResult(blocks.get(i + 1), block)
                    ? blocks.get(i + 1).group(2)
                    : null;
            if (block.group(1).matches("sh|python") && (output != null || block.start() < firstSection)) {
                examples.add(new Example(block.group(1), block.group(2), output));
            }
        }
        return examples;
    }

    private boolean isResult(MatchResult block, MatchResult code) {
        return block.group(1).matches("json|text")
                && text.substring(code.end(), block.start()).isBlank();
    }

    String firstBlock(String language) {
        return BLOCK.matcher(text)
                .results()
                .filter(block -> block.group(1).equals(language))
                .findFirst()
                .orElseThrow()
                .group(2);
    }

    /** The targets of its links and images, other than those on the web. */
    List<String> relativeLinks() {
        return LINK.matcher(INLINE_CODE.matcher(prose()).replaceAll(""))
                .results()
                .map(link -> link.group(1))
                .filter(target -> !target.contains("://"))
                .toList();
    }

    /** The anchors that GitHub gives its headings. */
    Set<String> anchors() {
        Set<String> anchors = new HashSet<>();
        HEADING.matcher(prose()).results().forEach(heading -> {
            String anchor = heading.group(1)
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("[^\\p{L}\\p{N} _-]", "")
                    .replace(' ', '-');
            int repeats = 0;
            while (!anchors.add(repeats == 0 ? anchor : anchor + "-" + repeats)) {
                repeats++;
            }
        });
        return anchors;
    }

    private String prose() {
        return BLOCK.matcher(text).replaceAll("");
    }

    @Override
    public String toString() {
        return file.toString();
    }
}
