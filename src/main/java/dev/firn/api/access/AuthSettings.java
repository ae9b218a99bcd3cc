package dev.firn.api.access;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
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
     * @param token the secret
     * @param tokenFile a file that holds the secret instead, and may change while Firn runs
     * @param tables globs in which {@code *} stands for any text
     * @param scopes what the token may do to those tables
     */
    record Token(
            @Nullable String token,
            @Nullable String tokenFile,
            @DefaultValue List<String> tables,
            @DefaultValue Set<Scope> scopes) {

        private static final Pattern FITS_A_HEADER = Pattern.compile("\\p{Graph}+");
        private static final Pattern CAN_MATCH = Pattern.compile("(?=.*[.*])[^?\\[\\]{}]+(?<!__dead_letters)");
        private static final int MAX_FILE_BYTES = 1 << 20;
        private static final String BYTE_ORDER_MARK = "\uFEFF";

        Token {
            if ((token == null) == (tokenFile == null)) {
                throw invalid("token", "set either it or token-file");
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

        /** Reads the secret, without the white space that editors and {@code echo} put around it. */
        String secret() {
            String secret = (token != null ? token : read()).strip();
            String setting = token != null ? "token" : "token-file " + tokenFile;
            // Spring leaves a placeholder that it cannot resolve as it is, which would make a guessable token.
            if (secret.startsWith("${")) {
                throw invalid(setting, "it is a placeholder, so set the variable that it names");
            }
            if (!FITS_A_HEADER.matcher(secret).matches()) {
                throw invalid(setting, "use one or more printable ASCII characters without spaces");
            }
            return secret;
        }

        private String read() {
            try {
                Path file = Path.of(tokenFile);
                if (Files.size(file) > MAX_FILE_BYTES) {
                    throw invalid("token-file " + tokenFile, "name a file that holds only the token");
                }
                return Files.readString(file).replace(BYTE_ORDER_MARK, "");
            } catch (IOException e) {
                throw invalid("token-file " + tokenFile, "name a readable UTF-8 file (" + e + ")");
            }
        }

        private static IllegalArgumentException invalid(String setting, String hint) {
            return new IllegalArgumentException("Invalid firn.auth.tokens[].%s: %s".formatted(setting, hint));
        }

        @Override
        public String toString() {
            return "Token[tables=%s, scopes=%s]".formatted(tables, scopes);
        }
    }
}
