package dev.firn.api.access;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.ManualTicker;
import java.time.Clock;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.security.oauth2.server.resource.autoconfigure.OAuth2ResourceServerProperties;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.security.access.AccessDeniedException;

class AuthSettingsTest {
    private static final String RIGHTS = " T.tables=* T.scopes=write";

    @EnableConfigurationProperties({
        AuthSettings.class,
        WebhookSettings.class,
        ServerProperties.class,
        OAuth2ResourceServerProperties.class
    })
    static class Settings {}

    /** It has no web server, so no address in these settings is ever bound. */
    private final WebApplicationContextRunner runner = new WebApplicationContextRunner()
            .withBean(ManualTicker.class)
            .withUserConfiguration(Settings.class, Webhooks.class, AuthenticationConfiguration.class)
            .withBean(Clock.class, Clock::systemUTC);

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "server.address=0.0.0.0                  | Cannot listen on 0.0.0.0 (server.address)",
                "server.address=192.0.2.1                | firn.auth.mode=none",
                "server.port=8080                        | Cannot listen on every address",
                "firn.auth.mode=token                    | set firn.auth.tokens[0].token",
                "firn.auth.mode=jwt                      | issuer-uri and audiences",
                "spring.security.oauth2.resourceserver.jwt.issuer-uri=http://127.0.0.1 | issuer-uri and audiences",
                "T.token=a T.tables=*                    | tokens[].scopes",
                "T.token=a T.scopes=read                 | tokens[].tables",
                "T.token=a T.scopes=read T.tables=web    | tables 'web'",
                "T.token=a T.scopes=read T.tables=web.c? | the only wildcard",
                "T.token=a T.scopes=read T.tables=web.c__dead_letters | dead letters follow their table",
                "T.token=" + RIGHTS + "                  | one or more printable",
                "T.token=größe" + RIGHTS + "             | printable ASCII",
                "T.token=${NOT_SET}" + RIGHTS + "        | it is a placeholder",
                "T.token=a T.token-file=b" + RIGHTS + "  | either it or token-file",
                "T.token=a T.name=(a)" + RIGHTS + "  | tokens[].name",
                "W.secret=a W.scheme=github | webhooks[].table",
                "W.secret=a W.scheme=github W.table=a.* | name one table",
                "W.secret=a W.scheme=github W.table=a | namespace.table",
                "W.secret=a W.table=a.b | github, stripe or standard",
                "W.scheme=github W.table=a.b | either it or secret-file",
                "W.secret= W.scheme=github W.table=a.b | it is empty",
                "W.secret=${NOT_SET} W.scheme=github W.table=a.b | it is a placeholder",
                "W.secret=whsec_! W.scheme=standard W.table=a.b | whsec_ and Base64",
                "W.secret=a W.scheme=github W.table=a.b W.route-by=a..b | route-by",
                "W.secret=a W.scheme=github W.table=a.b X.secret=a X.scheme=stripe X.table=a.b | the same scheme",
                "T.token-file=missing" + RIGHTS + "      | token-file missing"
            })
    void mistakeStopsTheStartAndNamesTheSetting(String settings, String message) {
        runner.withPropertyValues(expand(settings)).run(context -> {
            assertThat(context).hasFailed();
            assertThat(NestedExceptionUtils.getMostSpecificCause(context.getStartupFailure()))
                    .hasMessageContaining(message);
        });
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "server.address=::1",
                "server.address=0.0.0.0 firn.auth.mode=none",
                "server.address=0.0.0.0 T.token=a" + RIGHTS
            })
    void startsOnLoopbackOrWithAChoice(String settings) {
        runner.withPropertyValues(expand(settings))
                .run(context -> assertThat(context).hasSingleBean(Authenticator.class));
    }

    @ParameterizedTest
    @ValueSource(strings = {"firn", "firn.data.svc", "firn.data.svc.cluster.local"})
    void explicitNoneAnswersUnderServiceNames(String name) {
        runner.withPropertyValues("firn.auth.mode=none").run(context -> {
            Authenticator gate = context.getBean(Authenticator.class);
            assertThatCode(() -> gate.identify(to(name + ":8080"))).doesNotThrowAnyException();
            assertThatThrownBy(() -> gate.identify(to(name + ".example:8080")))
                    .isInstanceOf(AccessDeniedException.class)
                    .hasMessageContaining("firn.auth.allowed-hosts");
        });
    }

    @ParameterizedTest
    @ExtendWith(OutputCaptureExtension.class)
    @ValueSource(
            strings = {
                "firn.auth.tokens=s3cret",
                "firn.auth.tokens[1].token=s3cret",
                "firn.webhooks[0].secret=s3cret",
                "firn.webhooks[1].secret=s3cret"
            })
    void reportOfAFailedStartHoldsNoToken(String setting, CapturedOutput log) {
        assertThatThrownBy(() -> new GuardedServer(setting, "spring.main.web-application-type=none"))
                .isInstanceOf(RuntimeException.class);

        assertThat(log.getAll())
                .containsPattern("Cannot read firn.(auth.tokens|webhooks)")
                .doesNotContain("s3cret");
    }

    private static MockHttpServletRequest to(String host) {
        MockHttpServletRequest request = new MockHttpServletRequest();
        request.addHeader("Host", host);
        return request;
    }

    private static String[] expand(String settings) {
        return settings.replace("T.", "firn.auth.tokens[0].")
                .replace("W.", "firn.webhooks[0].")
                .replace("X.", "firn.webhooks[1].")
                .split(" ");
    }
}
