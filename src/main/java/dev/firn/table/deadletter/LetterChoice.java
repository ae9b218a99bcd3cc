package dev.firn.table.deadletter;

import dev.firn.model.vector.ColumnBatch;
import java.util.function.BiPredicate;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

/**
 * Some rows of a dead-letter table.
 *
 * @param filter picks the files that are read, by their metrics
 * @param test picks the rows in those. It may look at a row's id, time of arrival and commit
 */
record LetterChoice(Expression filter, BiPredicate<ColumnBatch, Integer> test) {
    /** The letters with an id up to this one. */
    static LetterChoice through(long id) {
        return new LetterChoice(
                Expressions.lessThanOrEqual(DeadLetterSchema.ID, id),
                (batch, row) -> DeadLetterSchema.id(batch, row) <= id);
    }

    /** The letters with an id above this one. */
    static LetterChoice after(long id) {
        return new LetterChoice(
                Expressions.greaterThan(DeadLetterSchema.ID, id), (batch, row) -> DeadLetterSchema.id(batch, row) > id);
    }

    LetterChoice and(LetterChoice other) {
        return new LetterChoice(Expressions.and(filter, other.filter), test.and(other.test));
    }

    LetterChoice or(LetterChoice other) {
        return new LetterChoice(Expressions.or(filter, other.filter), test.or(other.test));
    }
}
