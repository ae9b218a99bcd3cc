package dev.firn.api.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.runtime.text.Excerpts;
import java.net.URLDecoder;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ResponseStatusException;

/** Reads the query of a request. A misspelt parameter is an error, as {@code ?opp=delete} would otherwise be an upsert. */
final class QueryParameters {
    private QueryParameters() {}

    /**
     * Returns the query's values by name. The values of a repeated name are joined by commas, which no parameter
     * accepts. The servlet API is not used for this, as it would parse a body with curl's default Content-Type as a
     * form.
     *
     * @throws ResponseStatusException if a name is not among the known ones
     */
    static Map<String, String> parse(@Nullable String query, List<String> known) {
        Map<String, String> values = new LinkedHashMap<>();
        for (String parameter : StringUtils.tokenizeToStringArray(query, "&")) {
            String[] nameAndValue = parameter.split("=", 2);
            String name = decode(nameAndValue[0]);
            if (!known.contains(name)) {
                throw unknown(Excerpts.of(name), known);
            }
            values.merge(
                    name, nameAndValue.length == 1 ? "" : decode(nameAndValue[1]), (first, next) -> first + "," + next);
        }
        return values;
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text, UTF_8);
        } catch (IllegalArgumentException e) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST,
                    "Invalid '%s' in the query: write a percent sign as %%25".formatted(Excerpts.of(text)));
        }
    }

    private static ResponseStatusException unknown(String name, List<String> known) {
        String remedy = known.isEmpty()
                ? "this route takes none"
                : "the nearest is '%s', and this route takes %s"
                        .formatted(
                                Collections.min(known, Comparator.comparing(real -> distance(name, real))),
                                String.join(", ", known));
        return new ResponseStatusException(
                HttpStatus.BAD_REQUEST, "Invalid query parameter '%s': %s".formatted(name, remedy));
    }

    /** The edit distance between two names, or 0 if one begins with the other, as "operation" does with "op". */
    private static int distance(String name, String real) {
        return name.startsWith(real) || real.startsWith(name)
                ? 0
                : LevenshteinDistance.getDefaultInstance().apply(name, real);
    }
}
