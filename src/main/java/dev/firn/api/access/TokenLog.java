package dev.firn.api.access;

import jakarta.servlet.http.HttpServletRequest;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs the first request of each named token, and each of its requests that needs the admin scope. */
final class TokenLog {
    private static final Logger LOG = LoggerFactory.getLogger(TokenLog.class);
    private static final Set<String> READING = Set.of("GET", "HEAD");

    private final Set<String> seen = ConcurrentHashMap.newKeySet();

    void record(Caller caller, HttpServletRequest request) {
        String name = caller.tokenName();
        if (name == null) {
            return;
        }
        boolean isFirst = !seen.contains(name) && seen.add(name);
        boolean reads = READING.contains(request.getMethod());
        if (isFirst
                || (caller.allowsSomewhere(Scope.ADMIN) && !reads && !AuthorizationRules.needsWriteScope(request))) {
            // The path is as it was sent, in which Tomcat allows no control characters.
            LOG.info(
                    "Token {} sends {} {} from {}",
                    name,
                    request.getMethod(),
                    request.getRequestURI(),
                    request.getRemoteAddr());
        }
    }
}
