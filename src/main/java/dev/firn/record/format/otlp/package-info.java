/** OpenTelemetry's protocol for logs, traces and metrics: requests to a tape, and the bodies of replies. */
@NullMarked
package dev.firn.record.format.otlp;

import org.jspecify.annotations.NullMarked;
