package dev.firn.source.postgres;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import dev.firn.model.table.TableName;
import dev.firn.source.RouteReport;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * What a route knows before it lets the server discard its log. A table that has had no changes keeps an old position, and
 * only this tells it from one that has missed some. It is written to the catalog's notes before each confirmation.
 *
 * @param epoch is new whenever the stream may have a gap, which outdates all of the route's tables
 * @param log the server, its timeline and the publication
 * @param confirmedLsn the slot has never been confirmed past this, unless someone else has moved or replaced it
 * @param tables by a digest of each name, as whoever may list the catalog's namespaces may read the notes
 */
record SlotLedger(int version, String epoch, String log, long confirmedLsn, Map<String, Entry> tables) {
    private static final int VERSION = 1;

    /**
     * @param lsn with {@code change}, a position from which the table has no change up to {@code confirmedLsn}
     * @param state for the other replicas to show
     */
    @JsonFormat(shape = JsonFormat.Shape.ARRAY)
    @JsonPropertyOrder({"lsn", "change", "state"})
    record Entry(long lsn, long change, RouteReport.State state) {}

    static SlotLedger begin(String log, long lsn) {
        return new SlotLedger(VERSION, MirrorState.newToken(), log, lsn, Map.of());
    }

    static Optional<SlotLedger> read(PostgresContext context, String slot) {
        return context.notes().read(key(context, slot)).map(text -> {
            JsonNode stored = JsonMapper.shared().readTree(text);
            if (stored.path("version").asInt() != VERSION) {
                throw new SetupException(
                        "Cannot read the route's ledger, which a later release has written: upgrade this Firn");
            }
            return JsonMapper.shared().treeToValue(stored, SlotLedger.class);
        });
    }

    static String keyOf(TableName table) {
        return PostgresRoute.digest(table.toString());
    }

    void write(PostgresContext context, String slot) {
        try {
            context.notes().write(key(context, slot), JsonMapper.shared().writeValueAsString(this));
        } catch (RuntimeException e) {
            throw new IllegalStateException(
                    "Cannot keep the route's position in the catalog: check that it answers, and that Firn may create the namespace _firn and set its properties",
                    e);
        }
    }

    SlotLedger with(long lsn, Map<String, Entry> entries) {
        return new SlotLedger(version, epoch, log, lsn, entries);
    }

    /** Whether both have the same tables, each in the same state. */
    boolean hasStatesOf(SlotLedger other) {
        return tables.keySet().equals(other.tables.keySet())
                && tables.entrySet().stream()
                        .allMatch(own -> own.getValue().state()
                                == Objects.requireNonNull(other.tables.get(own.getKey()))
                                        .state());
    }

    /** The lowest position from which this table has missed nothing. */
    LogPosition floorOf(TableName table) {
        Entry entry = tables.get(keyOf(table));
        return entry == null ? LogPosition.at(confirmedLsn) : new LogPosition(entry.lsn(), entry.change());
    }

    Optional<RouteReport.State> stateOf(TableName table) {
        return Optional.ofNullable(tables.get(keyOf(table))).map(Entry::state);
    }

    private static String key(PostgresContext context, String slot) {
        return "postgres." + PostgresRoute.digest(slot + "\n" + context.route().id());
    }
}
