package dev.firn.table.dedup;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.RollbackListener;
import org.springframework.stereotype.Component;

/** After a rollback, marks the offsets that the removed commits had moved, and gives up lost files of receipts. */
@Component
public record RollbackHandler(ReceiptStore receipts) implements RollbackListener {
    @Override
    public void rolledBack(CommitAttempt attempt, long standingCommit) {
        SourceOffsets.markRolledBack(attempt, standingCommit);
        receipts.dropLostFiles(attempt);
    }
}
