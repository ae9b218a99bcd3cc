package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import dev.firn.table.catalog.Sql;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.status.TableStatus;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Collectors;

/** Why each replica's tables are failing. Only a table's holder meets its failures, and every replica must show them. */
public final class FailureStore {
    // While the store is down every table fails, and each replica reads the rows of all.
    private static final int MAX_TABLES_OF_REPLICA = 1000;

    /** One table's failure, as one replica has it. */
    public record Failure(String replica, TableName table, String reason, long sinceMillis) {}

    private final SqlDatabase database;
    private final String catalog;
    private final String replica;
    private final String live;

    FailureStore(SqlDatabase database, String catalog, String replica) {
        this.database = database;
        this.catalog = catalog;
        this.replica = replica;
        this.live = "SELECT replica FROM firn_journal_replicas WHERE lease_end_millis > " + JournalSchema.now(database);
    }

    /** Stores this replica's failures if they have changed, and returns those of the other live replicas. */
    public List<Failure> exchange(SortedMap<TableName, TableStatus> failing) {
        Set<Failure> own = failing.entrySet().stream()
                .limit(MAX_TABLES_OF_REPLICA)
                .map(table -> new Failure(
                        replica,
                        table.getKey(),
                        // PostgreSQL's text cannot hold this character.
                        Objects.requireNonNull(table.getValue().reason()).replace('\0', ' '),
                        Objects.requireNonNull(table.getValue().since()).toEpochMilli()))
                .collect(Collectors.toSet());
        List<Failure> all = database.read(connection -> new Sql(connection)
                .query(
                        "SELECT replica, table_name, reason, since_millis FROM firn_journal_failures"
                                + " WHERE replica IN (%s AND catalog_name = ?)".formatted(live),
                        row -> new Failure(
                                row.getString(1), TableName.parse(row.getString(2)), row.getString(3), row.getLong(4)),
                        catalog));
        if (!own.equals(all.stream().filter(this::isOwn).collect(Collectors.toSet()))) {
            write(own);
        }
        return all.stream().filter(failure -> !isOwn(failure)).toList();
    }

    private boolean isOwn(Failure failure) {
        return failure.replica().equals(replica);
    }

    private void write(Set<Failure> own) {
        database.transaction(connection -> {
            Sql sql = new Sql(connection);
            sql.update(
                    "DELETE FROM firn_journal_failures WHERE replica = ? OR replica NOT IN (%s)".formatted(live),
                    replica);
            return sql.updateEach(
                    "INSERT INTO firn_journal_failures VALUES (?, ?, ?, ?)",
                    own.stream()
                            .map(each ->
                                    new Object[] {replica, each.table().toString(), each.reason(), each.sinceMillis()})
                            .toList());
        });
    }
}
