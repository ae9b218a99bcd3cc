package dev.firn.api.access;

import dev.firn.api.access.WebhookSettings.Webhook;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import jakarta.servlet.http.HttpServletRequest;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Component;
import org.springframework.web.server.ResponseStatusException;

/** The tables that take signed webhooks, each with its own secrets. */
@Component
public final class Webhooks {
    public static final String ROUTE = "/v1/tables/{table}/webhook";

    // Stripe's libraries and those of Standard Webhooks allow the same. Each attempt to deliver is signed anew.
    private static final Duration MAX_AGE = Duration.ofMinutes(5);

    /** One table's settings, on which all its entries agree, and their secrets. */
    private record Receiver(Webhook settings, Secrets<Webhook> secrets) {}

    private final Map<TableName, Receiver> receivers = new HashMap<>();
    private final Clock clock;

    Webhooks(WebhookSettings settings, Ticker ticker, Clock clock) {
        this.clock = clock;
        settings.webhooks().stream()
                .collect(Collectors.groupingBy(Webhook::table))
                .forEach((table, entries) -> {
                    Webhook first = entries.get(0);
                    if (entries.stream()
                            .anyMatch(entry -> entry.scheme() != first.scheme()
                                    || !Objects.equals(entry.routeBy(), first.routeBy()))) {
                        throw Webhook.invalid("table " + table, "give all its entries the same scheme and route-by");
                    }
                    receivers.put(TableName.parse(table), new Receiver(first, new Secrets<>(entries, ticker)));
                });
    }

    /**
     * Checks what can be checked before a request's body is read.
     *
     * @throws ResponseStatusException if the table takes no webhook, or the signature is missing or too old
     */
    public WebhookDelivery deliveryOf(TableName table, HttpServletRequest request) {
        Receiver receiver = receivers.get(table);
        if (receiver == null) {
            throw new ResponseStatusException(
                    HttpStatus.NOT_FOUND,
                    "Cannot take a webhook for table %s: list it in %s".formatted(table, WebhookSettings.LIST));
        }
        WebhookScheme.Signature signature = receiver.settings().scheme().signatureOf(request);
        Instant now = clock.instant();
        if (signature.time() != null
                && Duration.between(signature.time(), now).abs().compareTo(MAX_AGE) > 0) {
            throw new ResponseStatusException(
                    HttpStatus.UNAUTHORIZED,
                    "Cannot accept a signature of %s at %s, which is more than %d minutes apart: sign the webhook again, or correct the clocks"
                            .formatted(signature.time(), now, MAX_AGE.toMinutes()));
        }
        return new WebhookDelivery(receiver.settings(), receiver.secrets(), signature);
    }
}
