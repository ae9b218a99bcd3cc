package dev.firn.api.access;

import dev.firn.model.table.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.security.authentication.AbstractAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.authority.AuthorityUtils;

/** Someone who was let in, and their rights. It does not hold their token. */
final class Caller extends AbstractAuthenticationToken {
    /**
     * The role that may see the details of health, as {@code management.endpoint.health.roles} says. They may name any
     * table, so it takes the read scope on all.
     */
    private static final String OPERATOR = "ROLE_OPERATOR";

    private static final Caller NOBODY = new Caller(List.of());

    private final transient List<Grant> grants;
    private final @Nullable String tokenName;

    Caller(List<Grant> grants) {
        this(grants, null);
    }

    Caller(List<Grant> grants, @Nullable String tokenName) {
        super(
                grants.stream().anyMatch(grant -> grant.allowsEverywhere(Scope.READ))
                        ? AuthorityUtils.createAuthorityList(OPERATOR)
                        : AuthorityUtils.NO_AUTHORITIES);
        this.grants = grants;
        this.tokenName = tokenName;
        setAuthenticated(true);
    }

    static Caller of(@Nullable Authentication authentication) {
        return authentication instanceof Caller caller ? caller : NOBODY;
    }

    /** The name that the settings give the caller's token, if any. */
    @Nullable
    String tokenName() {
        return tokenName;
    }

    boolean allows(Scope scope, TableName table) {
        return grants.stream().anyMatch(grant -> grant.allows(scope, table));
    }

    boolean allowsSomewhere(Scope scope) {
        return grants.stream().anyMatch(grant -> grant.scopes().contains(scope));
    }

    boolean allowsEverywhere(Scope scope) {
        return grants.stream().anyMatch(grant -> grant.allowsEverywhere(scope));
    }

    @Override
    public Object getPrincipal() {
        return grants;
    }

    @Override
    public @Nullable Object getCredentials() {
        return null;
    }

    @Override
    public String getName() {
        return "caller";
    }
}
