package dev.firn.table.deadletter;

import dev.firn.table.commit.VoidCommits;
import dev.firn.table.dedup.OffsetMetadata;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

/** The dead letters of a main table's {@link VoidCommits}. They are neither listed nor replayed. */
record VoidLetters(VoidCommits commits) {
    VoidLetters(TableMetadata main) {
        this(new VoidCommits(main));
    }

    boolean isEmpty() {
        return commits.isEmpty();
    }

    /** Whether the letters of this commit are void. A letter whose commit is unknown is void only if all commits are. */
    boolean contains(long commit) {
        return commits.contains(commit == DeadLetter.UNKNOWN_COMMIT ? 1 : commit);
    }

    /** The void rows of the dead-letter table. */
    LetterChoice letters() {
        Expression filter = contains(DeadLetter.UNKNOWN_COMMIT)
                ? Expressions.isNull(DeadLetterSchema.COMMIT)
                : Expressions.alwaysFalse();
        for (VoidCommits.Rollback rollback : commits.inEffect()) {
            filter = Expressions.or(
                    filter,
                    Expressions.and(
                            Expressions.greaterThan(DeadLetterSchema.COMMIT, rollback.after()),
                            Expressions.lessThanOrEqual(DeadLetterSchema.COMMIT, rollback.through())));
        }
        return new LetterChoice(filter, (batch, row) -> contains(DeadLetterSchema.commit(batch, row)));
    }

    /** The epoch of the dead letters as a log. */
    int epoch() {
        return commits.epoch().orElse(OffsetMetadata.NO_EPOCH);
    }
}
