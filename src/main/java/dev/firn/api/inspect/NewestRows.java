package dev.firn.api.inspect;

import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.util.RawValue;

/**
 * The rows that arrived last, newest first: by commit, then by their place in its files. The cost does not grow with
 * the table.
 *
 * @param records each a JSON object in the form that Firn's input takes
 * @param truncated whether a bound on bytes ended the list before the limit did
 */
public record NewestRows(@Nullable String snapshotId, List<RawValue> records, boolean truncated) {}
