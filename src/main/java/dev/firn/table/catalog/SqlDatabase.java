package dev.firn.table.catalog;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.ClientPool;
import org.jspecify.annotations.Nullable;

/** SQLite or PostgreSQL, set up so that a commit is durable. No write is ever repeated. */
public interface SqlDatabase extends AutoCloseable {
    /**
     * Connects to a database other than the catalog's.
     *
     * @param role what messages call it, such as {@code journal}
     */
    static SqlDatabase open(String role, String url, @Nullable String user, @Nullable String password) {
        Map<String, String> properties = new HashMap<>();
        if (user != null) {
            properties.put("jdbc.user", user);
        }
        if (password != null) {
            properties.put("jdbc.password", password.strip());
        }
        return new NonRetryingClientPool(role, url, properties);
    }

    boolean isSqlite();

    /** Runs queries, which may be repeated. */
    <R> R read(ClientPool.Action<R, Connection, SQLException> query);

    /**
     * Runs statements as one transaction, once.
     *
     * @throws org.apache.iceberg.exceptions.CommitStateUnknownException if it may have taken effect, or may yet
     * @throws RuntimeException of any other kind if it surely had none
     */
    <R> R transaction(ClientPool.Action<R, Connection, SQLException> work);

    @Override
    void close();
}
