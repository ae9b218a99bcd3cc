package dev.firn.api.access;

import dev.firn.runtime.concurrent.Ticker;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/** The tokens from the settings. A look-up takes the same time however near a guess came and however long the secret is. */
final class StaticTokens {
    private final Secrets<AuthSettings.Token> tokens;

    StaticTokens(List<AuthSettings.Token> tokens, Ticker ticker) {
        this.tokens = new Secrets<>(tokens, ticker);
    }

    /** The caller with the grants of every entry that has this secret, and the first name among them. Null if none has. */
    @Nullable
    Caller callerOf(String secret) {
        byte[] presented = DigestUtils.sha256(secret);
        List<Grant> grants = new ArrayList<>();
        String name = null;
        for (AuthSettings.Token token : tokens.matching(digest -> MessageDigest.isEqual(digest, presented))) {
            grants.add(new Grant(token.scopes(), token.tables()));
            name = name != null ? name : token.name();
        }
        return grants.isEmpty() ? null : new Caller(grants, name);
    }
}
