package dev.firn.api.http;

import dev.firn.api.access.WebhookDelivery;
import dev.firn.api.access.Webhooks;
import dev.firn.model.table.TableName;
import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Reservation;
import jakarta.servlet.http.HttpServletRequest;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Set;
import org.apache.commons.codec.DecoderException;
import org.apache.commons.codec.net.URLCodec;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.stereotype.Component;
import org.springframework.web.server.ResponseStatusException;

/**
 * Signed webhooks. No scheme signs the URL or the Content-Type, so neither may change what a delivery does: the body is
 * always JSON, and the route takes no parameter that decides how records are stored.
 */
@Component
final class WebhookProtocol implements AppendProtocol {
    // Unless a webhook is set to JSON, GitHub sends a form whose one field is the JSON.
    private static final byte[] FORM_START = "payload=".getBytes(StandardCharsets.US_ASCII);
    // Decoding holds a copy of the field, a growing buffer and the result.
    private static final int FORM_BYTES_A_BYTE = 4;

    private final Webhooks webhooks;
    private final BodyReader bodies;

    WebhookProtocol(Webhooks webhooks, BodyReader bodies) {
        this.webhooks = webhooks;
        this.bodies = bodies;
    }

    @Override
    public String path() {
        return Webhooks.ROUTE;
    }

    @Override
    public WebhookDelivery delivery(TableName table, HttpServletRequest request, Set<String> parameters) {
        WebhookDelivery delivery = webhooks.deliveryOf(table, request);
        for (String name : parameters) {
            if (!name.equals("wait")) {
                throw new ResponseStatusException(
                        HttpStatus.BAD_REQUEST,
                        "Cannot take %s from a webhook's URL, which is not signed: %s"
                                .formatted(
                                        name,
                                        name.equals("route-by")
                                                ? "set firn.webhooks[].route-by instead"
                                                : "leave it out"));
            }
        }
        return delivery;
    }

    @Override
    public Payload read(HttpServletRequest request, BodyBytes body, Reservation memory) {
        return bodies.read(
                isForm(body) ? formField(body, memory) : body,
                MediaType.APPLICATION_JSON_VALUE,
                request.getHeader(HttpHeaders.CONTENT_ENCODING),
                memory);
    }

    private static boolean isForm(BodyBytes body) {
        return body.length() >= FORM_START.length
                && Arrays.equals(body.array(), 0, FORM_START.length, FORM_START, 0, FORM_START.length);
    }

    private static BodyBytes formField(BodyBytes form, Reservation memory) {
        memory.grow((long) FORM_BYTES_A_BYTE * form.length());
        try {
            return BodyBytes.of(URLCodec.decodeUrl(Arrays.copyOfRange(form.array(), FORM_START.length, form.length())));
        } catch (DecoderException e) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Invalid percent-encoding in the form's payload: send application/json");
        }
    }
}
