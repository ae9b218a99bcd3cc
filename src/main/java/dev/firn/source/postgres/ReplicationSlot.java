package dev.firn.source.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Optional;

/** The route's slot, by which the server keeps its log from the position that Firn has confirmed. */
record ReplicationSlot(SourceConnection source, String name) {
    private static final String FIND = """
            SELECT plugin = 'pgoutput' AND database = current_database(),
              wal_status = 'lost' OR restart_lsn IS NULL OR confirmed_flush_lsn IS NULL, confirmed_flush_lsn - '0/0',
              pg_current_wal_lsn() - restart_lsn
            FROM pg_replication_slots WHERE slot_name = ?""";
    private static final String IDLE_OTHERS = """
            SELECT slot_name FROM pg_replication_slots WHERE slot_name ~ '^firn_[0-9a-f]{16}$' AND slot_name <> ?
              AND NOT active AND database = current_database() AND pg_current_wal_lsn() - restart_lsn > 1e8 ORDER BY 1""";

    private static final String STALE_COPIES = """
            SELECT pg_terminate_backend(pid) FROM pg_replication_slots JOIN pg_stat_activity ON pid = active_pid
            WHERE starts_with(slot_name, ?) AND usename = current_user""";

    /** @param isLost whether the server has removed log that the slot needs */
    record State(boolean isLost, long confirmedLsn, long heldBytes) {}

    /** Empty if there is no such slot. */
    Optional<State> find() throws SQLException {
        return source.query(FIND, this::stateOf, name).stream().findFirst();
    }

    /** Makes this session the route's only reader, if no other is. That lasts until the session ends. */
    boolean tryLock() throws SQLException {
        return source.one(
                "SELECT pg_try_advisory_lock(?)",
                row -> row.getBoolean(1),
                Long.parseUnsignedLong(PostgresRoute.digest(name), 16));
    }

    void drop() throws SQLException {
        source.query("SELECT pg_drop_replication_slot(?)", row -> true, name);
    }

    /** Waits until the transactions that are writing now have ended. */
    void create() throws SQLException {
        source.query("SELECT pg_create_logical_replication_slot(?, 'pgoutput')", row -> true, name);
    }

    /** Ends the copies that an earlier reader has left open, as one that hangs does. They hold back the log and VACUUM. */
    void endStaleCopies() throws SQLException {
        source.query(STALE_COPIES, row -> true, copyPrefix(name));
    }

    /** How the temporary slots begin that the reader of this slot makes for its copies. */
    static String copyPrefix(String slot) {
        return "firn_copy_" + PostgresRoute.digest(slot) + "_";
    }

    /** How far the log is on disk, and so how far the stream can get. */
    long flushedLsn() throws SQLException {
        return source.one("SELECT pg_current_wal_flush_lsn() - '0/0'", row -> row.getLong(1));
    }

    /** Names a slot that a route may have left behind, as when its table was changed. */
    Optional<String> warningOfOthers() throws SQLException {
        return source.query(IDLE_OTHERS, row -> row.getString(1), name).stream()
                .findFirst()
                .map(other ->
                        "Nobody reads the slot %s, so the server's log piles up. If no route needs it, run SELECT pg_drop_replication_slot('%1$s');"
                                .formatted(other));
    }

    private State stateOf(ResultSet row) throws SQLException {
        if (!row.getBoolean(1)) {
            throw new SetupException(
                    "Cannot use the slot %s, which is for another database or plugin: give the route another slot"
                            .formatted(name));
        }
        return new State(row.getBoolean(2), row.getLong(3), row.getLong(4));
    }
}
