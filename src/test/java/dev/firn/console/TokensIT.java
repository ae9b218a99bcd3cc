package dev.firn.console;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.RSASSASigner;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import com.sun.net.httpserver.HttpServer;
import dev.firn.testing.RunningFirn;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Date;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/** A list of two pages, behind tokens that expire and that differ in their tables. */
class TokensIT {
    private static HttpServer issuer;
    private static RSAKey key;
    private static RunningFirn firn;
    private static Browser browser;

    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        key = new RSAKeyGenerator(2048).generate();
        issuer = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        issuer.createContext("/keys", exchange -> {
            try (exchange) {
                exchange.getResponseHeaders().set("Content-Type", "application/json");
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write(new JWKSet(key).toString().getBytes(StandardCharsets.UTF_8));
            }
        });
        issuer.start();
        firn = new RunningFirn(
                directory.resolve("data"),
                SharedConsole.NO_MAINTENANCE,
                "firn.auth.mode=jwt",
                "spring.security.oauth2.resourceserver.jwt.issuer-uri=" + issuerUrl(),
                "spring.security.oauth2.resourceserver.jwt.jwk-set-uri=" + issuerUrl() + "/keys",
                "spring.security.oauth2.resourceserver.jwt.audiences=firn");
        String[] admin = {"Authorization", "Bearer " + token("*", 3600)};
        for (int n = 10; n < 68; n++) {
            json(firn.send("PUT", "/v1/tables/app.t" + n, "{}", admin), 201);
        }
        json(firn.send("POST", "/v1/tables/shop.orders/records", "{\"card\": \"4111\"}", admin), 200);
        json(firn.send("POST", "/v1/tables/web.clicks/records", "[" + "7,".repeat(5000) + "{\"id\": 1}]", admin), 200);
        browser = new Browser();
    }

    @AfterAll
    static void stop() {
        browser.close();
        firn.close();
        issuer.stop(0);
    }

    @Test
    void tableWithDeadLettersIsCountedMarkedAndFirst() throws Exception {
        enter("/", "*");

        browser.awaitText("#state", "1 table with dead letters");
        browser.awaitText("#tables tbody tr", "dead letters", "web.clicks", "5,000");
        browser.photograph("attention");
    }

    @Test
    void nextPageBeginsAtItsFirstRowAndANarrowerTokenShowsItsOwnTables() throws Exception {
        enter("/", "*");
        browser.awaitText("#tables", "1 to 50 of 61");

        browser.find("#tables-on").sendKeys(Keys.ENTER);
        browser.awaitFocusOn("app.t59");
        browser.find("#tables-back").sendKeys(Keys.ENTER);
        browser.awaitFocusOn("web.clicks");
        browser.click("#tables-on");
        browser.awaitText("#tables", "51 to 61 of 61");

        browser.click("#forget");
        browser.find("#token").sendKeys(token("shop.*", 3600), Keys.ENTER);

        browser.awaitText("#tables", "shop.orders");
        assertThat(browser.text("#tables")).doesNotContain("app.", " of ");
    }

    @Test
    void expiredTokenHidesThePageUntilAnotherIsAccepted() throws Exception {
        enter("/#table=shop.orders", "*");
        browser.awaitText("#rows", "4111");
        browser.find("#send-text").sendKeys("{\"card\": ");

        browser.evaluate("sessionStorage.setItem('firn.token', '%s')".formatted(token("*", -600)));
        browser.awaitText("form [role=alert]", "Invalid token");
        browser.evaluate("""
                new MutationObserver(() => { window.leaked ||= document.body.textContent.includes('4111'); })
                    .observe(document.body, {childList: true, subtree: true})""");
        browser.find("#token").sendKeys("any-text", Keys.ENTER);
        browser.awaitText("form [role=alert]", "Invalid token");
        browser.find("#token").sendKeys(token("web.*", 3600), Keys.ENTER);
        browser.awaitText("form [role=alert]", "shop.orders");
        assertThat(browser.evaluate("window.leaked")).isEqualTo(false);

        browser.find("#token").sendKeys(token("*", 3600), Keys.ENTER);
        browser.awaitText("#rows", "4111");
        assertThat(browser.value("#send-text")).isEqualTo("{\"card\": ");
        assertThat(browser.text("#query")).contains("YOUR_TOKEN").doesNotContain("eyJ");
    }

    private static void enter(String page, String tables) throws JOSEException {
        browser.open(firn.uri("/"));
        browser.evaluate("sessionStorage.clear()");
        browser.open(firn.uri(page));
        browser.find("#token").sendKeys(token(tables, 3600), Keys.ENTER);
    }

    private static String issuerUrl() {
        return "http://127.0.0.1:" + issuer.getAddress().getPort();
    }

    private static String token(String tables, long secondsLeft) throws JOSEException {
        SignedJWT jwt = new SignedJWT(
                new JWSHeader(JWSAlgorithm.RS256),
                new JWTClaimsSet.Builder()
                        .issuer(issuerUrl())
                        .audience("firn")
                        .expirationTime(Date.from(Instant.now().plusSeconds(secondsLeft)))
                        .claim("scope", "firn.read firn.write firn.admin")
                        .claim("firn_tables", tables)
                        .build());
        jwt.sign(new RSASSASigner(key));
        return jwt.serialize();
    }
}
