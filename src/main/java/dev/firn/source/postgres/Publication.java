package dev.firn.source.postgres;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the route's tables in its publication. PostgreSQL refuses updates of a published table without a replica identity, so
 * such a table is never added, and is taken out if it loses its identity.
 */
final class Publication {
    private static final Logger LOG = LoggerFactory.getLogger(Publication.class);
    private static final String NO_RIGHT = "42501";
    private static final String LOCKED = "55P03";

    private static final String FIND = """
            SELECT oid, pubinsert AND pubupdate AND pubdelete AND pubtruncate, obj_description(oid, 'pg_publication')
            FROM pg_publication WHERE pubname = ?""";
    private static final String MEMBERS =
            "SELECT prrelid, prrelid::regclass::text FROM pg_publication_rel WHERE prpubid = ?::oid";
    private static final String WITHOUT_IDENTITY = """
            WITH RECURSIVE published (oid) AS (
              SELECT prrelid FROM pg_publication_rel WHERE prpubid = ?::oid
              UNION SELECT inhrelid FROM pg_inherits JOIN published ON inhparent = oid)
            SELECT oid FROM pg_class c JOIN published USING (oid) WHERE relkind = 'r' AND CASE relreplident
              WHEN 'f' THEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v' AND NOT attisdropped)
              ELSE NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indimmediate
                AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) END
            ORDER BY oid""";

    private record Found(
            long oid, boolean sendsAll, @Nullable String comment) {}

    final String name;
    final long oid;

    private final SourceConnection source;
    private final String alter;
    // Whether Firn made it for this route, so that nobody else needs its other tables.
    private final boolean isOwn;
    private List<Long> knownWithoutIdentity = List.of();

    /** Finds the publication, or makes it with no tables. */
    Publication(SourceConnection source, String name, String slot) throws SQLException {
        this.source = source;
        this.name = name;
        this.alter = "ALTER PUBLICATION " + SourceConnection.quoted(name);
        String comment = "Made by Firn for the slot " + slot;
        if (find().isEmpty()) {
            create(comment);
        }
        Found found = find().orElseThrow();
        this.oid = found.oid();
        this.isOwn = comment.equals(found.comment());
    }

    /** Throws if the publication has been replaced, or leaves out a kind of change. */
    void requireUnchanged() throws SQLException {
        Found found = find().filter(now -> now.oid() == oid)
                .orElseThrow(
                        () -> new IllegalStateException("Cannot find the publication %s any more".formatted(name)));
        if (!found.sendsAll()) {
            throw new SetupException(
                    "Cannot mirror through a publication that leaves out some changes: run %s SET (publish = 'insert, update, delete, truncate');"
                            .formatted(alter));
        }
    }

    /** Whether a published table has lost its replica identity since the last call. This is cheap enough to ask often. */
    boolean hasNewlyEndangered() throws SQLException {
        List<Long> before = knownWithoutIdentity;
        knownWithoutIdentity = source.query(WITHOUT_IDENTITY, row -> row.getLong(1), oid);
        return !before.containsAll(knownWithoutIdentity);
    }

    /** Publishes these tables and, if it is the route's own, no others. Returns them as they are afterwards. */
    List<CatalogTable> follow(List<CatalogTable> wanted, SourceCatalog catalog) throws SQLException {
        Map<Long, String> unwanted = new HashMap<>();
        if (isOwn) {
            source.query(MEMBERS, row -> Map.entry(row.getLong(1), row.getString(2)), oid)
                    .forEach(member -> unwanted.put(member.getKey(), member.getValue()));
        }
        wanted.forEach(table -> unwanted.remove(table.layout().oid()));
        wanted.stream()
                .filter(table -> table.isMember() && !table.hasIdentity())
                .forEach(table ->
                        unwanted.put(table.layout().oid(), table.layout().sqlName()));
        for (String table : unwanted.values()) {
            remove(table);
        }
        List<CatalogTable> after = new ArrayList<>();
        for (CatalogTable table : wanted) {
            after.add(table.isPublished() || table.obstacle() != null ? table : add(table, catalog));
        }
        return after;
    }

    private CatalogTable add(CatalogTable table, SourceCatalog catalog) throws SQLException {
        String sql = "%s ADD TABLE %s".formatted(alter, only(table.layout().sqlName()));
        try {
            source.execute(sql);
            return catalog.read(table.layout().oid()).orElse(table);
        } catch (SQLException e) {
            requireRefusal(e);
            boolean needsOwner = NO_RIGHT.equals(e.getSQLState());
            return table.with(new CatalogTable.Obstacle(
                    "Cannot publish %s: %s"
                            .formatted(
                                    table.layout().label(),
                                    needsOwner
                                            ? "run this as a superuser, or as the owner of both it and the publication: "
                                                    + sql + ";"
                                            : SourceConnection.describe(e)),
                    !needsOwner));
        }
    }

    private void remove(String table) throws SQLException {
        String sql = "%s DROP TABLE %s".formatted(alter, only(table));
        try {
            source.execute(sql);
            LOG.info("Took {} out of the publication {}", table, name);
        } catch (SQLException e) {
            requireRefusal(e);
            // So the next check for endangered tables tries again.
            knownWithoutIdentity = LOCKED.equals(e.getSQLState()) ? List.of() : knownWithoutIdentity;
            LOG.warn("Cannot run {}: {}", sql, SourceConnection.describe(e));
        }
    }

    private void create(String comment) throws SQLException {
        String sql = "CREATE PUBLICATION %s WITH (publish_via_partition_root = true%s)"
                .formatted(
                        SourceConnection.quoted(name),
                        source.majorVersion() >= 18 ? ", publish_generated_columns = stored" : "");
        try {
            source.execute(
                    "%s; COMMENT ON PUBLICATION %s IS '%s'".formatted(sql, SourceConnection.quoted(name), comment));
        } catch (SQLException e) {
            if (!NO_RIGHT.equals(e.getSQLState())) {
                throw e;
            }
            throw new SetupException("Cannot make the publication: run %s; or have an administrator run %s;"
                    .formatted(
                            source.one(
                                    "SELECT format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user)",
                                    row -> row.getString(1)),
                            sql));
        }
    }

    private Optional<Found> find() throws SQLException {
        return source.query(FIND, row -> new Found(row.getLong(1), row.getBoolean(2), row.getString(3)), name).stream()
                .findFirst();
    }

    /** Without ONLY, tables that inherit from it would be published too. Partitions are published either way. */
    private static String only(String table) {
        return "ONLY " + table;
    }

    /** Throws unless the server has refused only this statement, so that the connection is still of use. */
    private static void requireRefusal(SQLException e) throws SQLException {
        String state = String.valueOf(e.getSQLState());
        if (state.startsWith("08") || state.startsWith("57")) {
            throw e;
        }
    }
}
