package dev.firn.api.http;

import dev.firn.api.access.Authorizer;
import dev.firn.api.access.Scope;
import dev.firn.api.inspect.TableSummaries;
import dev.firn.api.inspect.TableSummary;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.text.Excerpts;
import dev.firn.storage.io.Failures;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.status.TableStatus;
import dev.firn.table.status.TableStatus.State;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Lists the tables that the caller may read. */
@RestController
final class TablesController {
    private static final Logger LOG = LoggerFactory.getLogger(TablesController.class);
    private static final int MAX_UNCREATED = 100;

    record Names(List<String> tables) {}

    /**
     * A page of tables.
     *
     * @param total how many match in all
     * @param failing how many of all those are failing
     * @param paused how many of all those are paused
     * @param unreadable the tables of this page whose metadata cannot be read
     * @param uncreated the first names that match and are failing, but are no table yet
     */
    record Summaries(
            int total,
            long failing,
            long paused,
            List<TableSummary> tables,
            List<Unreadable> unreadable,
            List<Uncreated> uncreated) {}

    record Unreadable(String table, String reason) {}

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
        return new Names(readable().stream().map(TableName::toString).toList());
    }

    @GetMapping("/v1/summaries")
    Summaries summaries(
            @RequestParam(defaultValue = "") String contains,
            @RequestParam(defaultValue = "name") String sort,
            @RequestParam(defaultValue = "0") int offset,
            @RequestParam(defaultValue = "50") int limit) {
        String part = contains.toLowerCase(Locale.ROOT);
        Predicate<TableName> matches =
                name -> name.toString().toLowerCase(Locale.ROOT).contains(part);
        List<TableName> matching = readable().stream().filter(matches).toList();
        List<TableName> page = matching.stream()
                .sorted(order(sort))
                .skip(Paging.offset(offset))
                .limit(Paging.limit(limit))
                .toList();
        List<TableSummary> read = new ArrayList<>();
        List<Unreadable> unreadable = new ArrayList<>();
        for (TableName name : page) {
            try {
                tables.refresh(name).ifPresent(metadata -> read.add(summaries.of(name, metadata)));
            } catch (RuntimeException e) {
                // One damaged table must not hide the others.
                LOG.warn("Cannot read {} for its summary: {}", name, Futures.describe(e));
                unreadable.add(new Unreadable(name.toString(), Failures.publicMessage(e)));
            }
        }
        // Take the statuses after reading the tables, as a read may have found that a table is paused.
        Map<TableName, TableStatus> troubled = tables.statuses().troubled();
        long failing = count(matching, troubled, State.FAILING);
        long paused = count(matching, troubled, State.PAUSED);
        matching.forEach(troubled::remove);
        return new Summaries(matching.size(), failing, paused, read, unreadable, uncreated(troubled, matches));
    }

    private Comparator<TableName> order(String sort) {
        return switch (sort) {
            case "name" -> Comparator.naturalOrder();
            case "status" -> {
                Map<TableName, TableStatus> troubled = tables.statuses().troubled();
                yield Comparator.comparing(name -> stateOf(name, troubled));
            }
            default ->
                throw new ResponseStatusException(
                        HttpStatus.BAD_REQUEST, "Invalid sort %s: use name or status".formatted(Excerpts.of(sort)));
        };
    }

    private List<Uncreated> uncreated(Map<TableName, TableStatus> unlisted, Predicate<TableName> matches) {
        return unlisted.entrySet().stream()
                .filter(each -> each.getValue().state() == State.FAILING)
                .filter(each -> matches.test(each.getKey()) && access.allows(Scope.READ, each.getKey()))
                .limit(MAX_UNCREATED)
                .map(each -> new Uncreated(each.getKey().toString(), each.getValue()))
                .toList();
    }

    private static long count(List<TableName> names, Map<TableName, TableStatus> troubled, State state) {
        return names.stream().filter(name -> stateOf(name, troubled) == state).count();
    }

    private static State stateOf(TableName name, Map<TableName, TableStatus> troubled) {
        return troubled.getOrDefault(name, TableStatus.OK).state();
    }

    private List<TableName> readable() {
        return listing.list().stream()
                .filter(name -> access.allows(Scope.READ, name))
                .toList();
    }
}
