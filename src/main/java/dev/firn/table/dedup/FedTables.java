package dev.firn.table.dedup;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.util.Collection;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;

/**
 * The tables to which a route with {@code route-by} has sent records from one source. The route's base table lists them
 * in its state, because a routed table that is dropped would otherwise leave no trace.
 */
public final class FedTables {
    private FedTables() {}

    /** The tables that this base lists. */
    public static Set<TableName> of(TableMetadata base, SourceId source) {
        return StateProperties.list(base, key(source), String.class).stream()
                .map(TableName::parse)
                .collect(Collectors.toSet());
    }

    /** Stages these tables, beside those that the base lists already. */
    public static void add(CommitAttempt base, SourceId source, Collection<TableName> tables) {
        base.setState(
                key(source),
                Stream.concat(of(base.base(), source).stream(), tables.stream())
                        .map(TableName::toString)
                        .distinct()
                        .sorted()
                        .toList());
    }

    private static String key(SourceId source) {
        return "routed." + source.kind() + "." + source.id();
    }
}
