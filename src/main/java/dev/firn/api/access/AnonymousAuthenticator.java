package dev.firn.api.access;

import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.util.PatternMatchUtils;

/**
 * Lets in everyone but web pages of other sites. Such a page either names itself in {@code Origin} or, having pointed
 * its own DNS name at Firn, names that in {@code Host}.
 */
final class AnonymousAuthenticator implements Authenticator {
    /** Addresses and loopback names, which no site's DNS can point elsewhere. */
    private static final Pattern FIXED_HOST = Pattern.compile("(?i)\\d+(\\.\\d+){3}|\\[.*]|(.*\\.)?localhost");

    /** Names of containers and Kubernetes Services, which no site can register. */
    private static final Pattern SERVICE_HOST = Pattern.compile("(?i)[^.]+|.*\\.svc(\\.cluster\\.local\\.?)?");

    private static final Caller ANYONE = new Caller(List.of(Grant.EVERYTHING));

    private final List<String> allowedHosts;
    private final boolean allowServiceNames;

    AnonymousAuthenticator(List<String> allowedHosts, boolean allowServiceNames) {
        this.allowedHosts = allowedHosts;
        this.allowServiceNames = allowServiceNames;
    }

    @Override
    public Caller identify(HttpServletRequest request) {
        // Not getServerName(): behind a proxy, that gives the header X-Forwarded-Host, which a web page can set.
        String authority = request.getHeader(HttpHeaders.HOST);
        if (authority != null && !isAllowed(withoutPort(authority))) {
            throw new AccessDeniedException(
                    "Cannot answer as %s without authentication: add that name to firn.auth.allowed-hosts"
                            .formatted(withoutPort(authority)));
        }
        // The scheme is left out because a proxy may have ended TLS.
        String origin = request.getHeader(HttpHeaders.ORIGIN);
        if (origin != null && !origin.endsWith("://" + authority)) {
            throw new AccessDeniedException(
                    "Cannot answer a web page from %s: call Firn from a program or from its own console"
                            .formatted(origin));
        }
        return ANYONE;
    }

    private boolean isAllowed(String host) {
        return FIXED_HOST.matcher(host).matches()
                || (allowServiceNames && SERVICE_HOST.matcher(host).matches())
                || allowedHosts.stream().anyMatch(glob -> PatternMatchUtils.simpleMatchIgnoreCase(glob, host));
    }

    private static String withoutPort(String authority) {
        int colon = authority.lastIndexOf(':');
        return colon > authority.lastIndexOf(']') ? authority.substring(0, colon) : authority;
    }
}
