package dev.firn.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.List;

/** The configured tokens. The time that a look-up takes says nothing about how near a guess came, or a length. */
final class StaticTokens {
    private final List<byte[]> digests = new ArrayList<>();
    private final List<Grant> grants = new ArrayList<>();

    StaticTokens(List<AuthSettings.Token> tokens) {
        for (AuthSettings.Token token : tokens) {
            digests.add(digest(token.secret()));
            grants.add(new Grant(token.scopes(), token.tables()));
        }
    }

    /** The grants of every entry that has this secret; none if it is unknown. */
    List<Grant> grantsOf(String secret) {
        byte[] presented = digest(secret);
        List<Grant> found = new ArrayList<>();
        for (int i = 0; i < digests.size(); i++) {
            if (MessageDigest.isEqual(digests.get(i), presented)) {
                found.add(grants.get(i));
            }
        }
        return found;
    }

    private static byte[] digest(String secret) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(secret.getBytes(UTF_8));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Cannot find SHA-256, which every Java runtime must have", e);
        }
    }
}
