package dev.firn.api.access;

import dev.firn.api.access.WebhookSettings.Webhook;
import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.Payload;
import dev.firn.table.dedup.IdempotencyKey;
import jakarta.servlet.http.HttpServletRequest;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import javax.crypto.Mac;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;

/** One request to a table's webhook. Its sender is unknown until {@link #verify} has returned. */
public final class WebhookDelivery {
    private final Webhook settings;
    private final Secrets<Webhook> secrets;
    private final WebhookScheme.Signature signature;

    WebhookDelivery(Webhook settings, Secrets<Webhook> secrets, WebhookScheme.Signature signature) {
        this.settings = settings;
        this.secrets = secrets;
        this.signature = signature;
    }

    /** The field that chooses each record's table, if the settings name one. */
    public @Nullable String routeBy() {
        return settings.routeBy();
    }

    /** What dead letters call the sender. */
    public String sender() {
        return settings.scheme() + " webhook";
    }

    /** Throws a 401 unless one of the table's secrets has signed this body, as it was sent. */
    public void verify(BodyBytes body) {
        if (secrets.matching(key -> isSigned(body, key)).isEmpty()) {
            throw new ResponseStatusException(
                    HttpStatus.UNAUTHORIZED,
                    "Invalid signature: give the sender the secret that %s has for table %s, and let no proxy change the body"
                            .formatted(WebhookSettings.LIST, settings.table()));
        }
    }

    /** The key that this delivery shares with its repeats. The body must have been verified. */
    public IdempotencyKey key(HttpServletRequest request, Payload body) {
        return IdempotencyKey.ofDelivery(
                settings.scheme() + ":" + settings.scheme().deliveryId(request, body));
    }

    private boolean isSigned(BodyBytes body, byte[] key) {
        Mac mac = HmacUtils.getInitializedMac(HmacAlgorithms.HMAC_SHA_256, key);
        // Tomcat gives each byte of a header as one character.
        mac.update(signature.prefix().getBytes(StandardCharsets.ISO_8859_1));
        mac.update(body.array(), 0, body.length());
        byte[] expected = mac.doFinal();
        return signature.macs().stream().anyMatch(claimed -> MessageDigest.isEqual(expected, claimed));
    }
}
