package dev.firn.api.access;

import static org.springframework.http.HttpMethod.GET;
import static org.springframework.http.HttpMethod.HEAD;
import static org.springframework.http.HttpMethod.POST;

import dev.firn.model.table.TableName;
import dev.firn.record.format.otlp.OtlpSignal;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.springframework.boot.actuate.endpoint.web.WebServerNamespace;
import org.springframework.boot.security.autoconfigure.actuate.web.servlet.EndpointRequest;
import org.springframework.http.HttpMethod;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.authorization.AuthorizationDecision;
import org.springframework.security.authorization.AuthorizationManager;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AuthorizeHttpRequestsConfigurer;
import org.springframework.security.web.access.intercept.RequestAuthorizationContext;
import org.springframework.security.web.servlet.util.matcher.PathPatternRequestMatcher;
import org.springframework.security.web.util.matcher.RequestMatcher;

/** What each route asks of its caller. The first rule that matches decides. */
final class AuthorizationRules {
    static final RequestMatcher WEBHOOK = PathPatternRequestMatcher.pathPattern(POST, Webhooks.ROUTE);

    private static final String[] WRITES_TO_A_TABLE = {
        "/v1/tables/{table}/records", "/v1/tables/{table}/otlp/v1/logs", "/v1/tables/{table}/flush"
    };
    private static final List<PathPatternRequestMatcher> WRITES = Stream.concat(
                    Stream.of(WRITES_TO_A_TABLE), Stream.of(OtlpSignal.values()).map(OtlpSignal::route))
            .map(path -> PathPatternRequestMatcher.pathPattern(POST, path))
            .toList();
    private static final String OF_A_TABLE = "/v1/tables/{table}/**";
    private static final String[] CONSOLE_AND_OPENAPI = {"/", "/*.*", "/console/**", "/v3/api-docs", "/v3/api-docs.yaml"
    };
    private static final AuthorizationDecision GRANTED = new AuthorizationDecision(true);

    private AuthorizationRules() {}

    static void declare(
            AuthorizeHttpRequestsConfigurer<HttpSecurity>.AuthorizationManagerRequestMatcherRegistry rules,
            Authorizer access) {
        // These dispatches only finish a request that has been authorized already.
        rules.dispatcherTypeMatchers(DispatcherType.ASYNC, DispatcherType.ERROR, DispatcherType.FORWARD)
                .permitAll();
        // The route checks the signature itself, as that needs the body.
        rules.requestMatchers(WEBHOOK).permitAll();
        rules.requestMatchers(POST, WRITES_TO_A_TABLE).access(onTheTable(access, Scope.WRITE));
        for (OtlpSignal signal : OtlpSignal.values()) {
            rules.requestMatchers(POST, signal.route())
                    .access(onTable(access, Scope.WRITE, "namespace", signal::tableIn));
        }
        rules.requestMatchers(
                        EndpointRequest.to("health", "info"),
                        EndpointRequest.toAdditionalPaths(WebServerNamespace.SERVER, "health"))
                .permitAll();
        // Metrics name every table, so they need a token on any port.
        rules.requestMatchers(EndpointRequest.to("prometheus"))
                .access(only(
                        caller -> caller.allowsEverywhere(Scope.METRICS) || caller.allowsEverywhere(Scope.READ),
                        "the metrics or the read scope for the tables *"));
        rules.requestMatchers(EndpointRequest.toAnyEndpoint()).access(adminOfEveryTable());
        for (HttpMethod reading : new HttpMethod[] {GET, HEAD}) {
            rules.requestMatchers(reading, CONSOLE_AND_OPENAPI).permitAll();
            rules.requestMatchers(reading, OF_A_TABLE).access(onTheTable(access, Scope.READ));
            rules.requestMatchers(reading).access(only(caller -> caller.allowsSomewhere(Scope.READ), "the read scope"));
        }
        rules.requestMatchers(OF_A_TABLE).access(onTheTable(access, Scope.ADMIN));
        // The REST catalog checks each table itself, as some are named in the body.
        rules.requestMatchers("/iceberg/**")
                .access(only(caller -> caller.allowsSomewhere(Scope.ADMIN), "the admin scope"));
        rules.anyRequest().access(adminOfEveryTable());
    }

    static boolean needsWriteScope(HttpServletRequest request) {
        return WRITES.stream().anyMatch(route -> route.matches(request));
    }

    /** Spring MVC matches with the same path patterns, so the controller gets the very name that is checked here. */
    private static AuthorizationManager<RequestAuthorizationContext> onTheTable(Authorizer access, Scope scope) {
        return onTable(access, scope, "table", TableName::parse);
    }

    private static AuthorizationManager<RequestAuthorizationContext> onTable(
            Authorizer access, Scope scope, String variable, Function<String, TableName> tableOf) {
        return (authentication, context) -> {
            try {
                TableName table = tableOf.apply(
                        Objects.requireNonNull(context.getVariables().get(variable)));
                if (!access.allows(scope, table)) {
                    throw new AccessDeniedException(Authorizer.DeniedException.detail(scope, table));
                }
                return GRANTED;
            } catch (TableName.InvalidException e) {
                throw new AccessDeniedException(Objects.requireNonNull(e.getMessage()), e);
            }
        };
    }

    private static AuthorizationManager<RequestAuthorizationContext> adminOfEveryTable() {
        return only(caller -> caller.allowsEverywhere(Scope.ADMIN), "the admin scope for the tables *");
    }

    private static AuthorizationManager<RequestAuthorizationContext> only(Predicate<Caller> allowed, String right) {
        return (authentication, context) -> {
            if (!allowed.test(Caller.of(authentication.get()))) {
                throw new AccessDeniedException("Cannot serve this request: use a token that has " + right);
            }
            return GRANTED;
        };
    }
}
