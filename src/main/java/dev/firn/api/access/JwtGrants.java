package dev.firn.api.access;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.security.authentication.AuthenticationServiceException;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.security.oauth2.core.OAuth2Error;
import org.springframework.security.oauth2.jwt.BadJwtException;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.jwt.JwtDecoder;
import org.springframework.security.oauth2.jwt.JwtDecoderInitializationException;
import org.springframework.security.oauth2.jwt.JwtException;
import org.springframework.security.oauth2.jwt.JwtValidationException;
import org.springframework.util.StringUtils;

/** Turns a JWT of the configured issuer into the same kind of grant that a fixed token has. */
final class JwtGrants {
    private static final Logger LOG = LoggerFactory.getLogger(JwtGrants.class);

    private final JwtDecoder decoder;
    private final AuthSettings.Claims claims;

    JwtGrants(JwtDecoder decoder, AuthSettings.Claims claims) {
        this.decoder = decoder;
        this.claims = claims;
    }

    Grant grantOf(String token) {
        Jwt jwt = decode(token);
        List<String> named = words(jwt.getClaims().get(claims.scopesClaim()));
        Set<Scope> scopes = Arrays.stream(Scope.values())
                .filter(scope -> named.contains(claims.scopePrefix() + scope))
                .collect(Collectors.toSet());
        return new Grant(scopes, words(jwt.getClaims().get(claims.tablesClaim())));
    }

    private Jwt decode(String token) {
        try {
            return decoder.decode(token);
        } catch (JwtValidationException e) {
            String faults =
                    e.getErrors().stream().map(OAuth2Error::getDescription).collect(Collectors.joining("; "));
            throw new BadCredentialsException("Invalid token (%s): get a new one from the issuer".formatted(faults), e);
        } catch (BadJwtException e) {
            throw new BadCredentialsException("Invalid token: send a JWT that the configured issuer has signed", e);
        } catch (JwtException | JwtDecoderInitializationException e) {
            LOG.warn(
                    "Cannot get the keys of the token issuer: {}",
                    NestedExceptionUtils.getMostSpecificCause(e).toString());
            throw new AuthenticationServiceException("Cannot get the keys of the token issuer: try again", e);
        }
    }

    /** Issuers write a list as a JSON array or as one string. */
    private static List<String> words(@Nullable Object claim) {
        if (claim instanceof Collection<?> values) {
            return values.stream().map(String::valueOf).toList();
        }
        return claim instanceof String text ? List.of(StringUtils.tokenizeToStringArray(text, " ,")) : List.of();
    }
}
