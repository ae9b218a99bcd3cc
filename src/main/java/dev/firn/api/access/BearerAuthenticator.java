package dev.firn.api.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServletRequest;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.util.StringUtils;

/** Lets in the bearer of a fixed token or, where an issuer is given, of a JWT. */
final class BearerAuthenticator implements Authenticator {
    private static final String BEARER = "Bearer ";
    private static final String BASIC = "Basic ";

    private final StaticTokens fixed;
    private final @Nullable JwtGrants issued;

    BearerAuthenticator(StaticTokens fixed, @Nullable JwtGrants issued) {
        this.fixed = fixed;
        this.issued = issued;
    }

    @Override
    public @Nullable Caller identify(HttpServletRequest request) {
        String token = tokenIn(request.getHeader(HttpHeaders.AUTHORIZATION));
        if (token == null) {
            return null;
        }
        Caller caller = fixed.callerOf(token);
        if (caller != null) {
            return caller;
        }
        if (issued == null) {
            throw new BadCredentialsException("Invalid token: send one of those in firn.auth.tokens");
        }
        return new Caller(List.of(issued.grantOf(token)));
    }

    private static @Nullable String tokenIn(@Nullable String header) {
        if (header != null && StringUtils.startsWithIgnoreCase(header, BEARER)) {
            return header.substring(BEARER.length()).strip();
        }
        if (header != null && StringUtils.startsWithIgnoreCase(header, BASIC)) {
            return passwordIn(header.substring(BASIC.length()).strip());
        }
        return null;
    }

    /**
     * The password of {@code Authorization: Basic}. No reply asks for that scheme: a browser would then keep the password,
     * and send it with other sites' requests too.
     */
    private static String passwordIn(String credentials) {
        String pair;
        try {
            pair = new String(Base64.getDecoder().decode(credentials), UTF_8);
        } catch (IllegalArgumentException e) {
            throw new BadCredentialsException("Invalid Basic credentials: send user:TOKEN in Base64", e);
        }
        int colon = pair.indexOf(':');
        String password = colon < 0 ? "" : pair.substring(colon + 1).strip();
        if (password.isEmpty()) {
            throw new BadCredentialsException(
                    "Invalid Basic credentials: send the token as the password, with any user");
        }
        return password;
    }
}
