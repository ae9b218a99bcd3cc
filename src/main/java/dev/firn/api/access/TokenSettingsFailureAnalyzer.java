package dev.firn.api.access;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;

/** Reports a mistake in the list of tokens or of webhooks. Spring's own reports would print the values, and so the secrets. */
@Order(Ordered.HIGHEST_PRECEDENCE)
final class TokenSettingsFailureAnalyzer extends AbstractFailureAnalyzer<BindException> {

    @Override
    protected @Nullable FailureAnalysis analyze(Throwable rootFailure, BindException cause) {
        String name = cause.getName().toString();
        boolean isWebhook = name.startsWith(WebhookSettings.LIST);
        if (!isWebhook && !name.startsWith(AuthSettings.PREFIX + ".tokens")) {
            return null;
        }
        return new FailureAnalysis(
                "Cannot read %s. %s"
                        .formatted(
                                cause.getName(),
                                NestedExceptionUtils.getMostSpecificCause(cause).getMessage()),
                isWebhook
                        ? "Number the webhooks from 0, and give each a table, a secret or secret-file, and the scheme github, stripe or standard."
                        : "Number the tokens from 0, and give each a token or token-file, tables, and scopes out of write, read"
                                + " and admin.",
                cause);
    }
}
