package dev.firn.api.access;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.deadletter.DeadLetterOwnership;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.stereotype.Component;

/** Answers for the caller that the filter chain has put on this thread. */
@Component
final class SecurityContextAuthorizer implements Authorizer {
    private static final Logger LOG = LoggerFactory.getLogger(SecurityContextAuthorizer.class);

    private final UnaryOperator<TableName> mainTableOf;

    @Autowired
    SecurityContextAuthorizer(DeadLetterOwnership deadLetters) {
        this(deadLetters::mainTableOf);
    }

    /** {@code mainTableOf} gives the table whose rules a table has, and may ask the catalog. */
    SecurityContextAuthorizer(UnaryOperator<TableName> mainTableOf) {
        this.mainTableOf = mainTableOf;
    }

    @Override
    public @Nullable String tokenName() {
        return Caller.of(SecurityContextHolder.getContext().getAuthentication()).tokenName();
    }

    @Override
    public boolean allows(Scope scope, TableName table) {
        Caller caller = Caller.of(SecurityContextHolder.getContext().getAuthentication());
        try {
            return caller.allowsEverywhere(scope)
                    || (caller.allowsSomewhere(scope) && caller.allows(scope, mainTableOf.apply(table)));
        } catch (RuntimeException e) {
            LOG.warn("Cannot tell whose dead letters {} holds, so it is refused: {}", table, Futures.describe(e));
            return false;
        }
    }
}
