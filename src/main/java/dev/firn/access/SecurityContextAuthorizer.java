package dev.firn.access;

import dev.firn.table.TableName;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.stereotype.Component;

/** Answers for the caller that the filter chain has put on this thread. */
@Component
final class SecurityContextAuthorizer implements Authorizer {
    @Override
    public boolean allows(Scope scope, TableName table) {
        return Caller.of(SecurityContextHolder.getContext().getAuthentication()).allows(scope, table);
    }
}
