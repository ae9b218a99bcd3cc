package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.testing.RunningFirn;
import java.io.IOException;
import java.net.URLEncoder;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Signed webhooks on a server that asks every other caller for a token. */
class WebhookRouteTest {
    private static final String TOKEN = "a-token-that-is-long-enough";
    // The secret of the example in GitHub's documentation.
    private static final String SECRET = "It's a Secret to Everybody";
    private static final String STRIPE_SECRET = "whsec_c3RyaXBl";

    private static RunningFirn firn;
    private static Path secretFile;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        secretFile = Files.writeString(directory.resolve("secret"), "\uFEFFsecond\r\n");
        String[][] webhooks = {
            {"table=hooks.github", "scheme=github", "secret=" + SECRET},
            {"table=hooks.rotated", "scheme=github", "secret=first"},
            {"table=hooks.rotated", "scheme=github", "secret-file=" + secretFile},
            {"table=hooks.routed", "scheme=github", "secret=" + SECRET, "route-by=action"},
            {"table=hooks.form", "scheme=github", "secret=" + SECRET},
            {"table=hooks.letters", "scheme=github", "secret=" + SECRET},
            {"table=hooks.stripe", "scheme=stripe", "secret=" + STRIPE_SECRET},
            {
                "table=hooks.standard",
                "scheme=standard",
                "secret=whsec_" + Base64.getEncoder().encodeToString(SECRET.getBytes(UTF_8))
            }
        };
        List<String> settings = new ArrayList<>(List.of(
                "firn.commit.min-interval=0ms",
                "firn.limits.request-size=100KB",
                "firn.auth.tokens[0].name=shipper",
                "firn.auth.tokens[0].token=" + TOKEN,
                "firn.auth.tokens[0].scopes=read,write",
                "firn.auth.tokens[0].tables=*"));
        for (int i = 0; i < webhooks.length; i++) {
            for (String setting : webhooks[i]) {
                settings.add("firn.webhooks[%d].%s".formatted(i, setting));
            }
        }
        firn = new RunningFirn(directory.resolve("data"), settings.toArray(String[]::new));
    }

    @AfterEach
    void noMemoryIsLeftReserved() {
        await().until(() -> firn.bean(MemoryBudget.class).usedBytes() == 0);
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @Test
    void githubDeliveryIsKnownByItsIdAndBody() {
        List<Boolean> duplicates = Stream.of(
                        github("hooks.github/webhook", SECRET, "d-1", "{\"n\": 1}"),
                        github("hooks.github/webhook", SECRET, "d-1", "{\"n\": 1}"),
                        github("hooks.github/webhook", SECRET, "d-2", "{\"n\": 1}"),
                        github("hooks.github/webhook", SECRET, "d-2", "{\"n\": 2}"))
                .map(reply -> json(reply, 200).get("duplicate").asBoolean())
                .toList();

        assertThat(duplicates).containsExactly(false, true, false, false);
        assertThat(read("hooks.github/records").findValuesAsString("n")).containsExactlyInAnyOrder("1", "1", "2");
    }

    @Test
    void signatureOfGithubsOwnExampleIsVerified() {
        String signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";

        // That body is no JSON, which Firn finds out only behind a good signature.
        json(
                post(
                        "hooks.github/webhook",
                        "Hello, World!",
                        "X-Hub-Signature-256",
                        signature,
                        "X-GitHub-Delivery",
                        "d"),
                400);
        json(
                post(
                        "hooks.github/webhook",
                        "Hello, World?",
                        "X-Hub-Signature-256",
                        signature,
                        "X-GitHub-Delivery",
                        "d"),
                401);
    }

    @Test
    void githubsFormGivesTheSameRowAsItsJson() {
        String event = "{\"text\": \"a+b é & 100%\"}";

        json(github("hooks.form/webhook", SECRET, "d-1", "payload=" + URLEncoder.encode(event, UTF_8)), 200);
        json(github("hooks.form/webhook", SECRET, "d-1", event), 200);
        json(github("hooks.form/webhook", SECRET, "d-2", "payload=%7"), 400);

        assertThat(read("hooks.form/records").findValuesAsString("text")).containsExactly("a+b é & 100%");
    }

    @Test
    void stripeEventIsKnownByItsOwnIdThoughItsBodyChanges() {
        String event = "{\"data\": {\"id\": \"ch_1\"}, \"id\": \"%s\", \"pending_webhooks\": %d}";

        json(stripe(0, event.formatted("evt_1", 2)), 200);
        json(stripe(-240, event.formatted("evt_1", 1)), 200);
        json(stripe(0, event.formatted("evt_2", 3)), 200);

        assertThat(json(stripe(0, "{\"data\": {\"id\": \"ch_1\"}}"), 400).toString())
                .contains("has no id");
        assertThat(read("hooks.stripe/records").findValuesAsString("pending_webhooks"))
                .containsExactlyInAnyOrder("2", "3");
    }

    @Test
    void standardWebhookSignsItsId() {
        json(standard(0, "msg_1", "msg_1"), 200);
        json(standard(-60, "msg_1", "msg_1"), 200);
        json(standard(0, "msg_1", "msg_2"), 401);

        assertThat(read("hooks.standard/records").get("records")).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(ints = {-400, 400})
    void signatureOfAnotherTimeIsRefused(int seconds) {
        assertThat(List.of(stripe(seconds, "{\"id\": \"evt_old\"}"), standard(seconds, "old", "old")))
                .allSatisfy(reply -> assertThat(json(reply, 401).toString()).contains("more than 5 minutes"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            github   | Authorization       | Bearer a-token-that-is-long-enough | without the header X-Hub-Signature-256
            github   | X-Hub-Signature     | sha1=00                            | without the header X-Hub-Signature-256
            github   | X-Hub-Signature-256 | sha256=                            | Invalid signature
            github   | X-Hub-Signature-256 | sha256=zz                          | Invalid signature
            stripe   | Stripe-Signature    | v1=00                              | Invalid time
            stripe   | Stripe-Signature    | t=99999999999999999999,v1=00       | Invalid time
            standard | webhook-id          | msg_1                              | without the header webhook-timestamp
            """)
    void missingOrMalformedSignatureIsRefused(String scheme, String header, String value, String cause) {
        assertThat(json(post("hooks." + scheme + "/webhook", "{}", header, value), 401)
                        .toString())
                .contains(cause);
    }

    @Test
    void tableTakesEachOfItsSecretsAndFollowsTheirFile() throws IOException {
        json(github("hooks.rotated/webhook", "first", "d-1", "{\"n\": 1}"), 200);
        json(github("hooks.rotated/webhook", "second", "d-2", "{\"n\": 1}"), 200);

        Files.writeString(secretFile, "third");

        await().until(() ->
                github("hooks.rotated/webhook", "third", "d-3", "{\"n\": 1}").statusCode() == 200);
        json(github("hooks.rotated/webhook", "second", "d-4", "{\"n\": 1}"), 401);
    }

    @Test
    void secretOpensOnlyTheWebhookOfItsOwnTable() {
        json(github("hooks.rotated/webhook", SECRET, "d", "{}"), 401);
        json(github("hooks.other/webhook", SECRET, "d", "{}"), 404);
        json(github("hooks.github/records", SECRET, "d", "{}"), 401);
        json(firn.send("GET", "/v1/tables/hooks.github/webhook", ""), 401);
    }

    @ParameterizedTest
    @ValueSource(strings = {"op=delete", "envelope=debezium", "route-by=n", "on-error=reject"})
    void urlCannotChangeWhatASignedBodyDoes(String query) {
        assertThat(json(github("hooks.github/webhook?" + query, SECRET, "d", "{\"n\": 9}"), 400)
                        .toString())
                .contains("not signed");
    }

    @Test
    void routeByOfTheSettingsStoresEachEventOnceInItsTable() {
        for (String action : List.of("opened", "closed", "opened")) {
            json(github("hooks.routed/webhook", SECRET, action, "{\"action\": \"%s\"}".formatted(action)), 200);
        }

        assertThat(read("hooks.routed_opened/records").get("records")).hasSize(1);
        assertThat(read("hooks.routed_closed/records").get("records")).hasSize(1);
    }

    @Test
    void deadLettersNameTheirSenders() {
        json(github("hooks.letters/webhook", SECRET, "d-1", "[7]"), 200);
        json(post("hooks.letters/records", "[8]", "Authorization", "Bearer " + TOKEN), 200);

        assertThat(read("hooks.letters/dead-letters").findValuesAsString("origin"))
                .containsExactly(
                        "http from 127.0.0.1 (github webhook), record 1",
                        "http from 127.0.0.1 (token shipper), record 1");
    }

    @Test
    void unverifiedBodyIsBoundedAndTakesNothingFromTheBudget() {
        String large = "{\"text\": \"%s\"}";
        MemoryBudget budget = firn.bean(MemoryBudget.class);

        json(github("hooks.github/webhook", "wrong", "d", large.formatted("x".repeat(200_000))), 413);
        try (Reservation all = budget.reserve()) {
            all.grow(budget.capacityBytes());
            json(github("hooks.github/webhook", "wrong", "d", large.formatted("x".repeat(90_000))), 401);
            json(github("hooks.github/webhook", SECRET, "d", large.formatted("x".repeat(90_000))), 429);
        }
    }

    private static HttpResponse<String> github(String path, String secret, String id, String body) {
        return post(
                path,
                body,
                "X-Hub-Signature-256",
                "sha256=" + hmac(secret).hmacHex(body),
                "X-GitHub-Delivery",
                id,
                "Content-Type",
                body.startsWith("payload=") ? "application/x-www-form-urlencoded" : "application/json");
    }

    /** While a secret is rolled, Stripe signs with the old one too. */
    private static HttpResponse<String> stripe(int secondsFromNow, String body) {
        long time = Instant.now().getEpochSecond() + secondsFromNow;
        return post(
                "hooks.stripe/webhook",
                body,
                "Stripe-Signature",
                "t=%d,v1=%s,v1=%s,v0=00"
                        .formatted(
                                time,
                                hmac("former").hmacHex(time + "." + body),
                                hmac(STRIPE_SECRET).hmacHex(time + "." + body)));
    }

    private static HttpResponse<String> standard(int secondsFromNow, String signedId, String sentId) {
        String time = Long.toString(Instant.now().getEpochSecond() + secondsFromNow);
        String body = "{\"type\": \"paid\"}";
        String mac = Base64.getEncoder().encodeToString(hmac(SECRET).hmac(String.join(".", signedId, time, body)));
        return post(
                "hooks.standard/webhook",
                body,
                "webhook-id",
                sentId,
                "webhook-timestamp",
                time,
                "webhook-signature",
                "v1a,AAAA v1,AAAA v1," + mac);
    }

    private static HmacUtils hmac(String secret) {
        return new HmacUtils(HmacAlgorithms.HMAC_SHA_256, secret);
    }

    private static HttpResponse<String> post(String path, String body, String... headers) {
        return firn.send("POST", "/v1/tables/" + path, body, headers);
    }

    private static JsonNode read(String path) {
        return json(firn.send("GET", "/v1/tables/" + path, "", "Authorization", "Bearer " + TOKEN), 200);
    }
}
