package dev.firn.table.dedup;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.RollbackListener;
import org.springframework.stereotype.Component;

/** After a rollback, forgets the idempotency keys of the removed commits and marks the offsets that they had moved. */
@Component
public record RollbackHandler(ReceiptStore receipts) implements RollbackListener {
    @Override
    public void rolledBack(CommitAttempt attempt, long standingCommit) {
        SourceOffsets.markRolledBack(attempt, standingCommit);
        receipts.voidAfter(attempt, standingCommit);
    }
}
