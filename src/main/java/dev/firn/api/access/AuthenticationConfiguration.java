package dev.firn.api.access;

import dev.firn.api.access.AuthSettings.Mode;
import dev.firn.runtime.concurrent.Ticker;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.security.oauth2.server.resource.autoconfigure.OAuth2ResourceServerProperties;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.oauth2.jwt.JwtDecoder;
import org.springframework.security.oauth2.jwt.JwtTimestampValidator;
import org.springframework.security.oauth2.jwt.JwtTypeValidator;

/**
 * Chooses how callers are identified. Settings that are unsafe or incomplete stop the start before any port is open.
 */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication
class AuthenticationConfiguration {
    private static final Logger LOG = LoggerFactory.getLogger(AuthenticationConfiguration.class);

    @Bean
    Authenticator authenticator(
            AuthSettings settings,
            ServerProperties server,
            OAuth2ResourceServerProperties oauth,
            ObjectProvider<JwtDecoder> decoder,
            Ticker ticker) {
        return switch (mode(settings, oauth.getJwt(), server.getAddress())) {
            case TOKEN -> new BearerAuthenticator(new StaticTokens(settings.tokens(), ticker), null);
            case JWT -> {
                requireIssuerAndAudience(oauth.getJwt());
                yield new BearerAuthenticator(
                        new StaticTokens(settings.tokens(), ticker),
                        new JwtGrants(decoder.getObject(), settings.jwt()));
            }
            case NONE -> {
                if (!settings.tokens().isEmpty()) {
                    LOG.warn("firn.auth.mode is none, so firn.auth.tokens is ignored and every caller is let in");
                }
                yield new AnonymousAuthenticator(settings.allowedHosts(), settings.mode() == Mode.NONE);
            }
        };
    }

    /**
     * Also accepts the JWT type {@code at+jwt}, which RFC 9068 gives to access tokens and Spring refuses by default.
     */
    @Bean
    JwtTypeValidator jwtTypes() {
        JwtTypeValidator validator = new JwtTypeValidator("JWT", "at+jwt", "application/at+jwt");
        validator.setAllowEmpty(true);
        return validator;
    }

    @Bean
    JwtTimestampValidator jwtMustExpire() {
        JwtTimestampValidator validator = new JwtTimestampValidator();
        validator.setAllowEmptyExpiryClaim(false);
        return validator;
    }

    static Mode mode(AuthSettings settings, OAuth2ResourceServerProperties.Jwt jwt, @Nullable InetAddress address) {
        if (settings.mode() != null) {
            return settings.mode();
        }
        if (!settings.tokens().isEmpty()) {
            return Mode.TOKEN;
        }
        if (jwt.getIssuerUri() != null || jwt.getJwkSetUri() != null || jwt.getPublicKeyLocation() != null) {
            return Mode.JWT;
        }
        if (address == null || !address.isLoopbackAddress()) {
            throw new IllegalArgumentException(("Cannot listen on %s (server.address) without authentication: set"
                            + " firn.auth.tokens, or firn.auth.mode=jwt, or let everyone in with firn.auth.mode=none")
                    .formatted(address == null ? "every address" : address.getHostAddress()));
        }
        return Mode.NONE;
    }

    /** Without an audience, a token that the issuer made for another service would count here. */
    private static void requireIssuerAndAudience(OAuth2ResourceServerProperties.Jwt jwt) {
        if (jwt.getIssuerUri() == null || jwt.getAudiences().isEmpty()) {
            throw new IllegalArgumentException("Invalid firn.auth.mode jwt: set both issuer-uri and audiences under"
                    + " spring.security.oauth2.resourceserver.jwt");
        }
    }
}
