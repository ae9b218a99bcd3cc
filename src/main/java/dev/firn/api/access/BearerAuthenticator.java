package dev.firn.api.access;

import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.util.StringUtils;

/** Lets in the bearer of a fixed token or, where an issuer is given, of a JWT. */
final class BearerAuthenticator implements Authenticator {
    private static final String SCHEME = "Bearer ";

    private final StaticTokens fixed;
    private final @Nullable JwtGrants issued;

    BearerAuthenticator(StaticTokens fixed, @Nullable JwtGrants issued) {
        this.fixed = fixed;
        this.issued = issued;
    }

    @Override
    public @Nullable Caller identify(HttpServletRequest request) {
        String header = request.getHeader(HttpHeaders.AUTHORIZATION);
        if (header == null || !StringUtils.startsWithIgnoreCase(header, SCHEME)) {
            return null;
        }
        String token = header.substring(SCHEME.length()).strip();
        List<Grant> grants = fixed.grantsOf(token);
        if (!grants.isEmpty()) {
            return new Caller(grants);
        }
        if (issued == null) {
            throw new BadCredentialsException("Invalid token: send one of those in firn.auth.tokens");
        }
        return new Caller(List.of(issued.grantOf(token)));
    }
}
