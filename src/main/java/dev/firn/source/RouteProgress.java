package dev.firn.source;

import com.fasterxml.jackson.annotation.JsonInclude;
import org.jspecify.annotations.Nullable;

/**
 * How far a route has come with work that has an end. What does not apply, or is not known, is null.
 *
 * @param totalRows the source's own estimate
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record RouteProgress(
        @Nullable Long rows,
        @Nullable Long totalRows,
        @Nullable Long files,
        @Nullable Long totalFiles,
        long bytes,
        long totalBytes) {}
