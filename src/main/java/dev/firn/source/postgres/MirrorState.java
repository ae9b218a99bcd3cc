package dev.firn.source.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.commit.VoidCommits;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * Where a mirror or a table of changes stands in its source's log. It is committed with the rows.
 *
 * @param route the id of the route that feeds the table. After a resync it is empty, and any route may replace the rows
 * @param epoch that of the {@link SlotLedger} under which the table was begun
 * @param generation is new after each copy and each change of layout, so that no batch from before those is stored
 * @param source the source table's name, for people
 * @param hasGap whether changes before this position are missing, and a table of changes has yet to say so
 * @param commit the table's commit that stored this
 */
public record MirrorState(
        int version,
        String route,
        String epoch,
        String generation,
        long oid,
        String source,
        long lsn,
        long change,
        boolean hasGap,
        long commit) {
    private static final int VERSION = 1;
    private static final String KEY = "postgres";
    private static final String LAYOUT_KEY = "postgres-layout";
    private static final String EMPTY_PARTITIONS_KEY = "postgres-empty-partitions";
    private static final String LETTERS_KEY = "postgres-letters";
    private static final String TRANSFORM_KEY =
            FirnTableProperties.COPIED_TRANSFORM.substring(FirnTableProperties.STATE_PREFIX.length());

    /** A partition that joined the layout without a copy, as it had no rows at this position of the log. */
    record EmptyPartition(long oid, long lsn) {}

    /** Stages that the table is to be copied again. Returns false if no PostgreSQL route has fed it. */
    public static boolean requestCopy(CommitAttempt attempt) {
        Optional<MirrorState> state = of(attempt.base());
        state.ifPresent(known ->
                new MirrorState(VERSION, "", "", newToken(), known.oid, known.source, 0, 0, false, 0).stage(attempt));
        attempt.setState(TRANSFORM_KEY, List.of());
        return state.isPresent();
    }

    static Optional<MirrorState> of(TableMetadata table) {
        for (JsonNode stored : StateProperties.list(table, KEY, JsonNode.class)) {
            ValidationException.check(
                    stored.path("version").asInt() == VERSION,
                    "Cannot read a mirror's state of version %s: upgrade this Firn",
                    stored.path("version"));
        }
        return StateProperties.list(table, KEY, MirrorState.class).stream().findFirst();
    }

    /** A table of changes has none. */
    static Optional<TableLayout> layoutOf(TableMetadata table) {
        return StateProperties.list(table, LAYOUT_KEY, TableLayout.class).stream()
                .findFirst();
    }

    static void stageLayout(CommitAttempt attempt, TableLayout layout) {
        attempt.setState(LAYOUT_KEY, List.of(layout));
    }

    static List<EmptyPartition> emptyPartitionsOf(TableMetadata table) {
        return StateProperties.list(table, EMPTY_PARTITIONS_KEY, EmptyPartition.class);
    }

    /** Stages these beside the earlier ones that the mirror's position has not passed. */
    void stageEmptyPartitions(CommitAttempt attempt, List<EmptyPartition> added) {
        attempt.setState(
                EMPTY_PARTITIONS_KEY,
                Stream.concat(
                                emptyPartitionsOf(attempt.base()).stream().filter(empty -> empty.lsn() > lsn),
                                added.stream())
                        .toList());
    }

    /**
     * Stages what a mirror remembers of its copy.
     *
     * @param lastLetter the id of the last dead letter from before it
     */
    static void stageCopy(CommitAttempt attempt, long lastLetter) {
        attempt.setState(TRANSFORM_KEY, digestOfTransform(attempt.base()));
        attempt.setState(LETTERS_KEY, lastLetter);
    }

    /** Every dead letter with a higher id stands for a row in which the mirror differs from its source. */
    static long lastLetterBeforeCopy(TableMetadata table) {
        return StateProperties.number(table, LETTERS_KEY);
    }

    /** Whether the mirror has got another transform or other ignored fields since it was copied. */
    static boolean hasNewTransform(TableMetadata table) {
        return StateProperties.number(table, TRANSFORM_KEY) != digestOfTransform(table);
    }

    /** It is 0 for a table without any. */
    static long digestOfTransform(TableMetadata table) {
        SortedMap<String, String> transform = FieldRules.propertiesIn(table.properties());
        return transform.isEmpty()
                ? 0
                : UUID.nameUUIDFromBytes(transform.toString().getBytes(UTF_8)).getLeastSignificantBits();
    }

    /** The first state of a new generation. */
    static MirrorState begin(String route, String epoch, TableLayout source, LogPosition at, boolean hasGap) {
        return new MirrorState(
                VERSION, route, epoch, newToken(), source.oid(), source.label(), at.lsn(), at.change(), hasGap, 0);
    }

    static String newToken() {
        return Long.toUnsignedString(UUID.randomUUID().getLeastSignificantBits(), Character.MAX_RADIX);
    }

    LogPosition position() {
        return new LogPosition(lsn, change);
    }

    MirrorState at(LogPosition later) {
        return new MirrorState(version, route, epoch, generation, oid, source, later.lsn(), later.change(), false, 0);
    }

    /** Whether a rollback has removed rows from before this position. */
    boolean isRolledBack(TableMetadata table) {
        return new VoidCommits(table).contains(commit);
    }

    void stage(CommitAttempt attempt) {
        attempt.setState(
                KEY,
                List.of(new MirrorState(
                        version, route, epoch, generation, oid, source, lsn, change, hasGap, attempt.commitNumber())));
    }
}
