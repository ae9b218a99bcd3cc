package dev.firn.api.http;

import dev.firn.api.access.Authorizer;
import dev.firn.api.access.Scope;
import dev.firn.api.inspect.TableSummaries;
import dev.firn.api.inspect.TableSummary;
import dev.firn.model.table.TableName;
import dev.firn.runtime.text.Excerpts;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.status.TableStatus;
import dev.firn.table.status.TableStatus.State;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Lists the tables that the caller may read. */
@RestController
final class TablesController {
    private static final int MAX_UNCREATED = 100;

    record Names(List<String> tables) {}

    /**
     * A page of tables.
     *
     * @param total how many match in all
     * @param failing how many of all those are failing
     * @param paused how many of all those are paused
     * @param withDeadLetters how many of all those have dead letters that wait
     * @param unreadable the tables of this page whose metadata cannot be read
     * @param uncreated the first names that match and are failing, but are no table yet
     */
    record Summaries(
            int total,
            long failing,
            long paused,
            long withDeadLetters,
            List<TableSummary> tables,
            List<TableSummaries.Unreadable> unreadable,
            List<Uncreated> uncreated) {}

    record Uncreated(String table, TableStatus status) {}

    private final OpenTables tables;
    private final TableListing listing;
    private final Authorizer access;
    private final TableSummaries summaries;

    TablesController(OpenTables tables, TableListing listing, Authorizer access, TableSummaries summaries) {
        this.tables = tables;
        this.listing = listing;
        this.access = access;
        this.summaries = summaries;
    }

    @GetMapping("/v1/tables")
    Names names() {
        return new Names(
                readable(listing.list()).stream().map(TableName::toString).toList());
    }

    @GetMapping("/v1/summaries")
    Summaries summaries(
            @RequestParam(defaultValue = "") String contains,
            @RequestParam(defaultValue = "name") String sort,
            @RequestParam(defaultValue = "0") int offset,
            @RequestParam(defaultValue = "50") int limit)
            throws InterruptedException {
        String part = contains.toLowerCase(Locale.ROOT);
        Predicate<TableName> matches =
                name -> name.toString().toLowerCase(Locale.ROOT).contains(part);
        List<TableName> all = listing.list();
        List<TableName> matching = readable(all).stream().filter(matches).toList();
        TableSummaries.Overview overview = summaries.overview(all);
        TableSummaries.Page page = overview.read(matching.stream()
                .sorted(order(sort, overview, matching))
                .skip(Paging.offset(offset))
                .limit(Paging.limit(limit))
                .toList());
        // Count after reading the page, as a read may have found that a table is paused or damaged.
        Map<TableName, TableStatus> troubled = overview.troubled(matching);
        return new Summaries(
                matching.size(),
                count(troubled, State.FAILING),
                count(troubled, State.PAUSED),
                overview.withDeadLetters(matching).size(),
                page.tables(),
                page.unreadable(),
                uncreated(matching, matches));
    }

    private static Comparator<TableName> order(String sort, TableSummaries.Overview overview, List<TableName> names) {
        return switch (sort) {
            case "name" -> Comparator.naturalOrder();
            case "status" -> {
                Map<TableName, TableStatus> troubled = overview.troubled(names);
                Set<TableName> withDeadLetters = overview.withDeadLetters(names);
                yield Comparator.<TableName, State>comparing(name ->
                                troubled.getOrDefault(name, TableStatus.OK).state())
                        .thenComparing(name -> !withDeadLetters.contains(name));
            }
            default ->
                throw new ResponseStatusException(
                        HttpStatus.BAD_REQUEST, "Invalid sort %s: use name or status".formatted(Excerpts.of(sort)));
        };
    }

    private List<Uncreated> uncreated(List<TableName> existing, Predicate<TableName> matches) {
        Map<TableName, TableStatus> unlisted = tables.statuses().troubled();
        existing.forEach(unlisted::remove);
        return unlisted.entrySet().stream()
                .filter(each -> each.getValue().state() == State.FAILING)
                .filter(each -> matches.test(each.getKey()) && access.allows(Scope.READ, each.getKey()))
                .limit(MAX_UNCREATED)
                .map(each -> new Uncreated(each.getKey().toString(), each.getValue()))
                .toList();
    }

    private static long count(Map<TableName, TableStatus> troubled, State state) {
        return troubled.values().stream()
                .filter(status -> status.state() == state)
                .count();
    }

    private List<TableName> readable(List<TableName> all) {
        return all.stream().filter(name -> access.allows(Scope.READ, name)).toList();
    }
}
