package dev.firn.source.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.postgres.PostgresType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.springframework.core.io.ClassPathResource;
import tools.jackson.databind.json.JsonMapper;

/** Reads what PostgreSQL's catalog says of a route's tables. The stream of changes tells of no migration. */
final class SourceCatalog {
    private static final String DESCRIBE = resource("postgres/tables.sql");
    private static final String SCHEMA_MEMBER =
            "(SELECT oid FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = n.oid)";
    // Objects that a user has made have oids from 16384 on. A partition is mirrored as a part of its table.
    private static final String LIST = """
            SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't' AND c.oid >= 16384""";
    private static final String FULL = "f";

    record Attribute(int number, String name, long typeOid, int modifier, String generated, boolean filled) {}

    /** The table itself, or one of its partitions. */
    record Part(long oid, String name, long file, String identity, boolean logged) {}

    /** A row of postgres/tables.sql. */
    record Described(
            long oid,
            String schema,
            String name,
            boolean partitioned,
            String role,
            boolean readable,
            boolean hidesRows,
            boolean member,
            String publishedBy,
            boolean filtered,
            boolean sentAsRoot,
            boolean sendsGenerated,
            List<Integer> key,
            long keyOid,
            boolean primaryKey,
            int droppedColumns,
            String columnVersions,
            List<Attribute> columns,
            List<Part> parts) {

        boolean isSent(Attribute column) {
            return column.generated().isEmpty()
                    || (sendsGenerated && column.generated().equals("s"));
        }

        /** A table or partition whose updates and deletes would fail once it is published, or would not name their row. */
        Optional<Part> partWithoutIdentity() {
            String byKey = primaryKey ? "d" : "i";
            return parts.stream()
                    .filter(part -> !part.identity().equals(FULL))
                    .filter(part -> key.isEmpty()
                            || !(part.identity().equals(byKey)
                                    || (!partitioned && part.identity().equals("i"))))
                    .findFirst();
        }
    }

    private final SourceConnection source;
    private final String publication;

    SourceCatalog(SourceConnection source, String publication) {
        this.source = source;
        this.publication = publication;
    }

    /** The route's tables, in the order of their oids. */
    List<CatalogTable> read(PostgresRoute route) throws SQLException {
        return read(
                source
                        .query(LIST, row -> route.matches(row.getString(2), row.getString(3)) ? row.getLong(1) : 0)
                        .stream()
                        .filter(oid -> oid != 0)
                        .toList());
    }

    Optional<CatalogTable> read(long oid) throws SQLException {
        return read(List.of(oid)).stream().findFirst();
    }

    /** Whether none of these tables or partitions holds a row. */
    static boolean areEmpty(SourceConnection source, List<Long> oids) throws SQLException {
        return source.one(
                "SELECT bool_and(pg_relation_size(oid) = 0) FROM unnest(?::oid[]) oid",
                row -> row.getBoolean(1),
                (Object) oids.toArray(Long[]::new));
    }

    private List<CatalogTable> read(List<Long> oids) throws SQLException {
        String schemaMember = source.majorVersion() < 15 ? "NULL" : SCHEMA_MEMBER;
        List<Described> tables = source.query(
                DESCRIBE.formatted(schemaMember + " IS NOT NULL", schemaMember),
                row -> JsonMapper.shared().readValue(row.getString(1), Described.class),
                publication,
                oids.toArray(Long[]::new));
        TypeCatalog types = new TypeCatalog(
                source,
                tables.stream().flatMap(table -> table.columns().stream()).mapToLong(Attribute::typeOid));
        boolean refusesUnsentIdentity = source.majorVersion() >= 18;
        return tables.stream()
                .sorted(Comparator.comparingLong(Described::oid))
                .map(table -> tableOf(table, types, refusesUnsentIdentity))
                .toList();
    }

    private CatalogTable tableOf(Described table, TypeCatalog types, boolean refusesUnsentIdentity) {
        TableLayout layout = layoutOf(table, types);
        List<Attribute> unsent =
                table.columns().stream().filter(column -> !table.isSent(column)).toList();
        boolean needsUnsent = unsent.stream().anyMatch(column -> table.key().contains(column.number()))
                || (refusesUnsentIdentity
                        && !unsent.isEmpty()
                        && table.parts().stream()
                                .anyMatch(part -> part.identity().equals(FULL)));
        Optional<String> unpublishable = needsUnsent
                ? Optional.of(
                        "its replica identity has a generated column, which the server does not send: give it a primary key without one, and run ALTER TABLE %s REPLICA IDENTITY DEFAULT;"
                                .formatted(layout.sqlName()))
                : table.partWithoutIdentity()
                        .map(part ->
                                "its changes would not name their rows: give it a primary key and the default replica identity, or run ALTER TABLE %s REPLICA IDENTITY FULL;"
                                        .formatted(part.name()));
        return new CatalogTable(
                layout,
                table.partitioned(),
                table.columns().stream()
                        .filter(column -> column.filled() || !column.generated().isEmpty())
                        .map(Attribute::number)
                        .collect(Collectors.toSet()),
                unsent.stream().map(Attribute::name).toList(),
                unpublishable.isEmpty(),
                table.member(),
                unpublishable
                        .or(() -> obstacle(table, layout))
                        .map(cause -> new CatalogTable.Obstacle(
                                "Cannot mirror %s, as %s".formatted(layout.label(), cause), false))
                        .orElse(null));
    }

    private Optional<String> obstacle(Described table, TableLayout layout) {
        String ofPublication = "ALTER PUBLICATION " + SourceConnection.quoted(publication);
        if (!table.readable()) {
            return Optional.of("Firn may not read it: run GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %2$s;"
                    .formatted(SourceConnection.quoted(table.schema()), table.role(), layout.sqlName()));
        } else if (table.hidesRows()) {
            return Optional.of(
                    "row security would hide rows from Firn: run ALTER ROLE %s BYPASSRLS;".formatted(table.role()));
        } else if (layout.columns().isEmpty()) {
            return Optional.of("it has no columns: add one, or leave it out of the route's tables");
        } else if (table.filtered()) {
            return Optional.of(
                    "the publication sends only some of its rows or columns: run %s DROP TABLE %s; %1$s ADD TABLE %2$s;"
                            .formatted(ofPublication, layout.sqlName()));
        } else if (table.partitioned() && !table.sentAsRoot()) {
            return Optional.of(
                    "the publication sends its partitions apart: run %s SET (publish_via_partition_root = true);"
                            .formatted(ofPublication));
        }
        return table.parts().stream()
                .filter(part -> !part.logged())
                .findFirst()
                .map(part ->
                        "%s is unlogged or foreign, so its changes are in no log: run ALTER TABLE %1$s SET LOGGED; or leave it out"
                                .formatted(part.name()));
    }

    private static TableLayout layoutOf(Described table, TypeCatalog types) {
        return new TableLayout(
                table.oid(),
                table.schema(),
                table.name(),
                table.columns().stream()
                        .filter(table::isSent)
                        .map(column -> columnOf(column, table, types))
                        .toList(),
                table.columns().size() + table.droppedColumns(),
                table.droppedColumns(),
                table.key(),
                table.keyOid(),
                table.publishedBy(),
                table.parts().stream().collect(Collectors.toMap(Part::oid, Part::file)),
                table.columnVersions(),
                // A table that the publication does not list by name can be unlogged for a while.
                table.partitioned() || !table.member());
    }

    private static TableLayout.Column columnOf(Attribute column, Described table, TypeCatalog types) {
        PostgresType type = types.typeOf(column.typeOid(), column.modifier());
        return new TableLayout.Column(
                column.number(),
                column.name(),
                column.typeOid(),
                table.key().contains(column.number()) ? type.forKey() : type,
                types.labelsOf(column.typeOid()));
    }

    private static String resource(String path) {
        try {
            return new ClassPathResource(path).getContentAsString(UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
