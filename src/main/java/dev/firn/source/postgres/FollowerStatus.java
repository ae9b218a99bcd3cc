package dev.firn.source.postgres;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteGauge;
import dev.firn.source.RouteProgress;
import dev.firn.source.RouteReport;
import dev.firn.source.RouteStatus;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Shows how far one of a route's tables is behind its source, and in what it differs from it. */
final class FollowerStatus {
    private final RouteStatus shown;
    private final Ticker ticker;
    // No change that the table lacks was committed before this. It is 0 if the table lacks none.
    private long lacksSinceMicros;
    private long deadLetters;

    FollowerStatus(RouteStatus shown, Ticker ticker) {
        this.shown = shown;
        this.ticker = ticker;
    }

    RouteReport.State state() {
        return shown.state();
    }

    void copying(String reason) {
        shown.copying(reason);
    }

    void lacks(long committedMicros) {
        lacksSinceMicros = lacksSinceMicros == 0 ? committedMicros : lacksSinceMicros;
    }

    void stored(long lastCommittedMicros, int rejected) {
        lacksSinceMicros = lastCommittedMicros;
        deadLetters += rejected;
    }

    void hasDeadLetters(long count) {
        deadLetters = count;
    }

    void showLag(long bytes, boolean isComplete, long streamMicros) {
        lacksSinceMicros = isComplete ? 0 : lacksSinceMicros;
        long sinceMicros = lacksSinceMicros != 0 ? lacksSinceMicros : streamMicros;
        shown.set(RouteGauge.LAG_BYTES, (double) bytes);
        shown.set(
                RouteGauge.LAG_SECONDS, sinceMicros == 0 ? 0 : Math.max(0, ticker.millis() - sinceMicros / 1000) / 1e3);
    }

    void showNoLag() {
        shown.set(RouteGauge.LAG_BYTES, Double.NaN);
        shown.set(RouteGauge.LAG_SECONDS, Double.NaN);
    }

    void show(FedSource fed, @Nullable RouteProgress copy) {
        shown.progress(copy);
        shown.set(RouteGauge.COPYING, state() == RouteReport.State.COPYING ? 1 : 0);
        CatalogTable source = fed.source();
        Optional<String> ofLetters = Optional.of(
                        "The table differs from its source, as some rows or changes are dead letters: mend their cause, then "
                                + (fed.role() == FedSource.Role.MIRROR ? "resync" : "replay them"))
                .filter(text -> deadLetters > 0);
        shown.warn(Stream.concat(ofLetters.stream(), source == null ? Stream.empty() : source.warning().stream())
                .reduce((first, second) -> first + ". " + second)
                .orElse(null));
    }
}
