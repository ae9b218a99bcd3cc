package dev.firn.api.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.Payload;
import jakarta.servlet.http.HttpServletRequest;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.json.JsonMapper;

/** The ways in which senders sign a webhook. Each is an HMAC-SHA256 of some text followed by the body as it is sent. */
enum WebhookScheme {
    /** Signs the body alone. So a delivery has no age, and its id is not signed. */
    GITHUB,
    /** Signs the time and the body, which holds the event's id. */
    STRIPE,
    /** Standard Webhooks, which signs the id, the time and the body. */
    STANDARD;

    private static final String STANDARD_PREFIX = "whsec_";
    private static final Pattern SECONDS = Pattern.compile("[0-9]{1,15}");

    /**
     * What a request's headers claim.
     *
     * @param prefix the text that is signed before the body
     * @param time null if the scheme signs none
     * @param macs more than one while the sender changes its secret
     */
    record Signature(String prefix, @Nullable Instant time, List<byte[]> macs) {}

    /** The key of the HMAC. Only Standard Webhooks decodes its secret, although Stripe's has the same prefix. */
    byte[] keyOf(SecretSetting setting) {
        String secret = setting.read();
        byte[] key = secret.getBytes(UTF_8);
        if (this == STANDARD) {
            key = decode(
                    Base64.getDecoder()::decode,
                    secret.substring(secret.startsWith(STANDARD_PREFIX) ? STANDARD_PREFIX.length() : 0));
        }
        if (key.length == 0) {
            throw setting.invalid(
                    this == STANDARD
                            ? "give whsec_ and Base64, as the sender shows it"
                            : "it is empty, so give the one that the sender has");
        }
        return key;
    }

    /** Reads the signature from the headers, or throws a 401. */
    Signature signatureOf(HttpServletRequest request) {
        return switch (this) {
            case GITHUB ->
                new Signature(
                        "",
                        null,
                        macs(
                                valuesOf(
                                        "sha256=",
                                        header(request, "X-Hub-Signature-256").split(",", -1)),
                                HexFormat.of()::parseHex));
            case STRIPE -> {
                String[] parts = header(request, "Stripe-Signature").split(",", -1);
                String time = valuesOf("t=", parts).findFirst().orElse("");
                yield new Signature(time + ".", instant(time), macs(valuesOf("v1=", parts), HexFormat.of()::parseHex));
            }
            case STANDARD -> {
                String time = header(request, "webhook-timestamp");
                yield new Signature(
                        header(request, "webhook-id") + "." + time + ".",
                        instant(time),
                        macs(
                                valuesOf(
                                        "v1,",
                                        header(request, "webhook-signature").split(" ", -1)),
                                Base64.getDecoder()::decode));
            }
        };
    }

    /** What is the same in each attempt to deliver one event. Call this only once the body is verified. */
    String deliveryId(HttpServletRequest request, Payload body) {
        return switch (this) {
            // Anyone who has seen a delivery can send it under another id. With the body in the key, that cannot make
            // the real delivery of that id count as a duplicate. The body alone is no key, as two events can be alike.
            case GITHUB ->
                header(request, "X-GitHub-Delivery") + ":"
                        + HexFormat.of().formatHex(DigestUtils.digest(DigestUtils.getSha256Digest(), body.view()));
            case STRIPE -> eventId(body);
            case STANDARD -> header(request, "webhook-id");
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }

    private static String eventId(Payload body) {
        try (JsonParser in = JsonMapper.shared().createParser(body.array(), body.from(), body.length())) {
            boolean isObject = in.nextToken() == JsonToken.START_OBJECT;
            for (String name = isObject ? in.nextName() : null; name != null; name = in.nextName()) {
                if (in.nextToken() == JsonToken.VALUE_STRING && name.equals("id") && in.getStringLength() > 0) {
                    return in.getString();
                }
                in.skipChildren();
            }
        } catch (JacksonException e) {
            // The parser's message would quote the body.
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Invalid JSON in the event: send it as Stripe does");
        }
        throw new ResponseStatusException(
                HttpStatus.BAD_REQUEST, "Invalid event, which has no id: send one JSON object, as Stripe does");
    }

    private String header(HttpServletRequest request, String name) {
        String value = request.getHeader(name);
        if (value == null || value.isBlank()) {
            throw new ResponseStatusException(
                    HttpStatus.UNAUTHORIZED,
                    "Cannot verify a webhook without the header %s: give the sender the secret, or correct this table's scheme, which is %s"
                            .formatted(name, this));
        }
        return value;
    }

    /** The rest of each part that starts with this label. Parts with other labels are weaker or later versions. */
    private static Stream<String> valuesOf(String label, String[] parts) {
        return Stream.of(parts)
                .map(String::strip)
                .filter(part -> part.startsWith(label))
                .map(part -> part.substring(label.length()));
    }

    private static List<byte[]> macs(Stream<String> texts, Function<String, byte[]> decoder) {
        return texts.map(text -> decode(decoder, text)).toList();
    }

    /** No bytes if the text is not in that encoding. */
    private static byte[] decode(Function<String, byte[]> decoder, String text) {
        try {
            return decoder.apply(text);
        } catch (IllegalArgumentException e) {
            return new byte[0];
        }
    }

    private static Instant instant(String seconds) {
        if (!SECONDS.matcher(seconds).matches()) {
            throw new ResponseStatusException(
                    HttpStatus.UNAUTHORIZED, "Invalid time in the webhook's signature: send seconds since 1970");
        }
        return Instant.ofEpochSecond(Long.parseLong(seconds));
    }
}
