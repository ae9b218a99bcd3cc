package dev.firn.api.access;

import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.core.AuthenticationException;

/** Tells who sent a request, from its headers alone: the body stays unread. */
interface Authenticator {

    /**
     * Returns the caller, or null if the request names none.
     *
     * @throws AuthenticationException if its token is wrong or cannot be checked
     * @throws AccessDeniedException if no token would help
     */
    @Nullable
    Caller identify(HttpServletRequest request);
}
