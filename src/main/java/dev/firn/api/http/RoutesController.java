package dev.firn.api.http;

import dev.firn.api.access.Authorizer;
import dev.firn.api.access.Scope;
import dev.firn.model.table.TableName;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.RouteReport;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Lists the queue routes into the tables that the caller may read. */
@RestController
final class RoutesController {
    record Routes(List<RouteReport> routes) {}

    private final RouteHealthIndicator routes;
    private final Authorizer access;

    RoutesController(RouteHealthIndicator routes, Authorizer access) {
        this.routes = routes;
        this.access = access;
    }

    @GetMapping("/v1/routes")
    Routes routes(@RequestParam(required = false) @Nullable String table) {
        // A route's table name may hold placeholders. A grant matches such a name only if it matches every table that
        // the name can stand for.
        return new Routes(routes.reports().stream()
                .filter(route -> table == null || route.table().equals(table))
                .filter(route -> access.allows(Scope.READ, TableName.parse(route.table())))
                .toList());
    }
}
