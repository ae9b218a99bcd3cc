package dev.firn.api.access;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.core.AuthenticationException;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextImpl;
import org.springframework.web.filter.OncePerRequestFilter;

/** Sets the caller as the request's authentication, or answers with the authenticator's error. */
final class AuthenticationFilter extends OncePerRequestFilter {
    private final Authenticator authenticator;
    private final AuthErrorWriter errors;
    private final TokenLog log = new TokenLog();

    AuthenticationFilter(Authenticator authenticator, AuthErrorWriter errors) {
        this.authenticator = authenticator;
        this.errors = errors;
    }

    /** A webhook's signature decides alone, whatever token or host name comes with it. */
    @Override
    protected boolean shouldNotFilter(HttpServletRequest request) {
        return AuthorizationRules.WEBHOOK.matches(request);
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {
        try {
            Caller caller = authenticator.identify(request);
            if (caller != null) {
                SecurityContextHolder.setContext(new SecurityContextImpl(caller));
                log.record(caller, request);
            }
        } catch (AuthenticationException e) {
            errors.badToken(request, response, e);
            return;
        } catch (AccessDeniedException e) {
            errors.denied(request, response, e);
            return;
        }
        chain.doFilter(request, response);
    }
}
