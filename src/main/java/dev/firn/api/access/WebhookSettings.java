package dev.firn.api.access;

import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.source.routing.FieldRule;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The tables that take signed webhooks.
 *
 * @param webhooks a table that is listed more than once accepts each of its secrets
 */
@ConfigurationProperties("firn")
record WebhookSettings(@DefaultValue List<Webhook> webhooks) {
    static final String LIST = "firn.webhooks";

    /**
     * @param table the table, or with {@code routeBy} the start of the tables' names
     * @param scheme how the sender signs
     * @param secret the secret, as the sender shows it
     * @param secretFile a file that holds the secret instead, and may change while Firn runs
     * @param routeBy the field that chooses each record's table. It is a setting because no scheme signs the URL
     */
    record Webhook(
            String table,
            WebhookScheme scheme,
            @Nullable String secret,
            @Nullable String secretFile,
            @Nullable String routeBy)
            implements Secrets.Holder {
        private static final String SETTING = LIST + "[].secret";

        Webhook {
            if (table == null || table.contains("*")) {
                throw invalid("table", "name one table, as namespace.table");
            }
            TableName.parse(table).requireWritable();
            if (scheme == null) {
                throw invalid("scheme", "use github, stripe or standard");
            }
            SecretSetting.requireOne(SETTING, secret, secretFile);
            if (routeBy != null) {
                FieldRule.parse(routeBy, ChangeMode.DEFAULT);
            }
        }

        @Override
        public SecretSetting setting() {
            return new SecretSetting(SETTING, secret, secretFile);
        }

        @Override
        public byte[] readKey() {
            return scheme.keyOf(setting());
        }

        static IllegalArgumentException invalid(String setting, String hint) {
            return new IllegalArgumentException("Invalid %s[].%s: %s".formatted(LIST, setting, hint));
        }

        @Override
        public String toString() {
            return "Webhook[table=%s, scheme=%s]".formatted(table, scheme);
        }
    }
}
