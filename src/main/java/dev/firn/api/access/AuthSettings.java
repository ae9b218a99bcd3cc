package dev.firn.api.access;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Who may call Firn.
 *
 * @param mode unset means whichever of tokens and an issuer is configured, in that order
 * @param tokens fixed bearer tokens, which count in {@code jwt} mode too
 * @param jwt where a JWT holds its rights
 * @param allowedHosts globs of further names under which Firn answers without authentication
 */
@ConfigurationProperties(AuthSettings.PREFIX)
record AuthSettings(
        @Nullable Mode mode,
        @DefaultValue List<Token> tokens,
        @DefaultValue Claims jwt,
        @DefaultValue List<String> allowedHosts) {

    static final String PREFIX = "firn.auth";

    enum Mode {
        TOKEN,
        JWT,
        NONE
    }

    AuthSettings {
        if (mode == Mode.TOKEN && tokens.isEmpty()) {
            throw new IllegalArgumentException(
                    "Invalid firn.auth.mode token: set firn.auth.tokens[0].token, .tables and .scopes as well");
        }
    }

    /**
     * @param scopesClaim the claim that lists scopes
     * @param scopePrefix what stands before the name of each {@link Scope} there
     * @param tablesClaim the claim that lists table globs
     */
    record Claims(
            @DefaultValue("scope") String scopesClaim,
            @DefaultValue("firn.") String scopePrefix,
            @DefaultValue("firn_tables") String tablesClaim) {}

    /**
     * @param name what the log and dead letters call the token's bearer
     * @param token the secret
     * @param tokenFile a file that holds the secret instead, and may change while Firn runs
     * @param tables globs in which {@code *} stands for any text
     * @param scopes what the token may do to those tables
     */
    record Token(
            @Nullable String name,
            @Nullable String token,
            @Nullable String tokenFile,
            @DefaultValue List<String> tables,
            @DefaultValue Set<Scope> scopes)
            implements Secrets.Holder {

        private static final Pattern FITS_A_HEADER = Pattern.compile("\\p{Graph}+");
        private static final Pattern CAN_MATCH = Pattern.compile("(?=.*[.*])[^?\\[\\]{}]+(?<!__dead_letters)");
        private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N} _.@:/-]{1,100}");
        private static final String SETTING = "firn.auth.tokens[].token";

        Token {
            SecretSetting.requireOne(SETTING, token, tokenFile);
            if (name != null && !NAME.matcher(name).matches()) {
                throw invalid("name", "use up to 100 letters, digits, spaces and any of _ . @ : / -");
            }
            if (scopes.isEmpty()) {
                throw invalid("scopes", "list any of write, read, admin and metrics");
            }
            if (tables.isEmpty()) {
                throw invalid("tables", "list globs such as web.*, or * for every table");
            }
            for (String glob : tables) {
                if (!CAN_MATCH.matcher(glob).matches()) {
                    throw invalid(
                            "tables '" + glob + "'",
                            "write namespace.table with * as the only wildcard; dead letters follow their table");
                }
            }
        }

        @Override
        public SecretSetting setting() {
            return new SecretSetting(SETTING, token, tokenFile);
        }

        @Override
        public byte[] readKey() {
            String secret = setting().read();
            if (!FITS_A_HEADER.matcher(secret).matches()) {
                throw setting().invalid("use one or more printable ASCII characters without spaces");
            }
            return DigestUtils.sha256(secret);
        }

        private static IllegalArgumentException invalid(String setting, String hint) {
            return new IllegalArgumentException("Invalid firn.auth.tokens[].%s: %s".formatted(setting, hint));
        }

        @Override
        public String toString() {
            return "Token[name=%s, tables=%s, scopes=%s]".formatted(name, tables, scopes);
        }
    }
}
