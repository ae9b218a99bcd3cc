package dev.firn.api.access;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.RSASSASigner;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.PlainJWT;
import com.nimbusds.jwt.SignedJWT;
import com.sun.net.httpserver.HttpServer;
import dev.firn.api.access.GuardedServer.Reply;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class JwtAccessTest {
    private static final String APPEND = "POST /v1/tables/web.clicks/records";

    private static RSAKey key;
    private static HttpServer issuer;
    private static String issuerUrl;
    private static volatile boolean issuerDown;
    private static GuardedServer server;

    @BeforeAll
    static void start() throws Exception {
        key = new RSAKeyGenerator(2048).keyID("first").generate();
        issuer = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        issuerUrl = "http://127.0.0.1:" + issuer.getAddress().getPort();
        serve(
                "/.well-known/openid-configuration",
                "{\"issuer\":\"%1$s\",\"jwks_uri\":\"%1$s/keys\"}".formatted(issuerUrl));
        serve("/keys", new JWKSet(key).toString());
        issuer.start();
        server = new GuardedServer(
                "firn.auth.mode=jwt",
                "spring.security.oauth2.resourceserver.jwt.issuer-uri=" + issuerUrl,
                "spring.security.oauth2.resourceserver.jwt.audiences=firn",
                "firn.auth.tokens[0].token=for-a-log-shipper",
                "firn.auth.tokens[0].tables=web.*",
                "firn.auth.tokens[0].scopes=write",
                "firn.auth.tokens[1].token=for-prometheus",
                "firn.auth.tokens[1].tables=*",
                "firn.auth.tokens[1].scopes=read");
    }

    @AfterAll
    static void stop() {
        server.close();
        issuer.stop(0);
    }

    @Test
    void metricsOnTheApisPortAreForThoseWhoMayReadEveryTable() throws IOException {
        String scrape = "GET /actuator/prometheus";

        assertThat(server.send(scrape).status()).isEqualTo(401);
        assertThat(server.as("for-a-log-shipper", scrape).status()).isEqualTo(403);
        assertThat(server.as("for-prometheus", scrape).status()).isEqualTo(200);
        assertThat(server.send("GET /actuator/health/readiness").status()).isEqualTo(200);
    }

    /** First, because keys that have been fetched are kept. */
    @Test
    @Order(1)
    void outageOfTheIssuerIsTemporary() throws Exception {
        issuerDown = true;
        Reply reply = server.as(sign(claims()), APPEND);
        issuerDown = false;

        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.head()).contains("Retry-After");
        assertThat(server.as(sign(claims()), APPEND).status()).isEqualTo(200);
    }

    @Test
    void claimsGiveScopesAndTables() throws Exception {
        String writer = sign(claims());
        String reader = sign(claims().claim("scope", List.of("firn.read")).claim("firn_tables", "shop.* web.clicks"));

        assertThat(server.as(writer, "POST /v1/tables/billing.cards/records").status())
                .isEqualTo(403);
        assertThat(server.as(writer, "GET /v1/tables").status()).isEqualTo(403);
        assertThat(server.as(reader, APPEND).status()).isEqualTo(403);
        assertThat(server.as(reader, "GET /v1/tables").body()).isEqualTo("[web.clicks]");
        assertThat(server.as(reader, "GET /v1/tables/web.clicks__dead_letters").status())
                .isEqualTo(200);
    }

    @Test
    void missingClaimsAndOtherServicesScopesGiveNothing() throws Exception {
        for (JWTClaimsSet.Builder claims : List.of(
                claims().claim("firn_tables", null), claims().claim("scope", null), claims().claim("scope", "write"))) {
            assertThat(server.as(sign(claims), APPEND).status()).isEqualTo(403);
        }
    }

    @Test
    void untrustworthyTokensAreRefused() throws Exception {
        List<String> tokens = List.of(
                sign(claims().expirationTime(Date.from(Instant.now().minusSeconds(600)))),
                sign(claims().expirationTime(null)),
                sign(claims().audience("another-service")),
                sign(claims().issuer(issuerUrl + "/other")),
                sign(claims(), new RSAKeyGenerator(2048).keyID("first").generate(), "JWT"),
                sign(claims(), key, "logout+jwt"),
                new PlainJWT(claims().build()).serialize(),
                "not-a-jwt");
        for (String token : tokens) {
            Reply reply = server.as(token, APPEND);
            assertThat(reply.status()).as("token %d", tokens.indexOf(token)).isEqualTo(401);
            assertThat(reply.body()).contains("Invalid token").doesNotContain(token);
        }
    }

    @Test
    void accessTokenTypeAndFixedTokensCountToo() throws Exception {
        assertThat(server.as(sign(claims(), key, "at+jwt"), APPEND).status()).isEqualTo(200);
        assertThat(server.as("for-a-log-shipper", APPEND).status()).isEqualTo(200);
    }

    private static JWTClaimsSet.Builder claims() {
        return new JWTClaimsSet.Builder()
                .issuer(issuerUrl)
                .audience("firn")
                .expirationTime(Date.from(Instant.now().plusSeconds(600)))
                .claim("scope", "openid firn.write")
                .claim("firn_tables", List.of("web.*"));
    }

    private static String sign(JWTClaimsSet.Builder claims) throws JOSEException {
        return sign(claims, key, "JWT");
    }

    private static String sign(JWTClaimsSet.Builder claims, RSAKey signer, String type) throws JOSEException {
        JWSHeader header = new JWSHeader.Builder(JWSAlgorithm.RS256)
                .keyID(signer.getKeyID())
                .type(new JOSEObjectType(type))
                .build();
        SignedJWT jwt = new SignedJWT(header, claims.build());
        jwt.sign(new RSASSASigner(signer));
        return jwt.serialize();
    }

    private static void serve(String path, String json) {
        issuer.createContext(path, exchange -> {
            try (exchange) {
                exchange.getResponseHeaders().set("Content-Type", "application/json");
                exchange.sendResponseHeaders(issuerDown ? 503 : 200, 0);
                exchange.getResponseBody().write(json.getBytes(UTF_8));
            }
        });
    }
}
