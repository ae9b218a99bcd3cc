package dev.firn.faults;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Random;
import org.apache.iceberg.exceptions.CommitStateUnknownException;

/** Draws one node's faults from the schedule's seed. */
record Injector(Schedule schedule, Node node, Random random) implements FaultyCatalog.Faults {
    private static final double CHANCE_AT_STEP = 0.06;
    private static final double CHANCE_AT_SWAP = 0.45;
    private static final int[] REFUSALS = {400, 403, 406, 413, 422, 429, 429};
    private static final int[] SKEW_HOURS = {-2, 0, 2, 96};

    @Override
    public void before(FaultyCatalog.Step step, TableName table) {
        if (step == FaultyCatalog.Step.WRITE && schedule.isShortOfMemory) {
            schedule.isShortOfMemory = false;
            schedule.journal.noteFault(JournalEvent.NO_MEMORY);
            throw new BudgetFullException();
        }
        if (strikes(CHANCE_AT_STEP)) {
            inject(Fault.AT_ANY_STEP[random.nextInt(Fault.AT_ANY_STEP.length)], step + " " + table, null);
        }
    }

    @Override
    public void swap(TableName table, PreparedCommit swap) {
        if (strikes(CHANCE_AT_SWAP)) {
            inject(Fault.values()[random.nextInt(Fault.values().length)], "SWAP " + table, swap);
        }
        swap.apply();
    }

    boolean strikes(double chance) {
        node.requireAlive();
        schedule.lateSwaps.step();
        return schedule.wantsFaults() && random.nextDouble() < chance;
    }

    private void inject(Fault fault, String where, PreparedCommit swap) {
        if (!schedule.allows(fault)) {
            return;
        }
        schedule.note(fault, where);
        switch (fault) {
            case CRASH -> throw crash();
            case IO_ERROR -> throw new UncheckedIOException(new IOException("Injected"));
            case STALL -> schedule.act();
            case EXPIRY -> schedule.expireAsAnotherEngine();
            case CLOCK_JUMP -> node.clock.setSkew(Duration.ofHours(SKEW_HOURS[random.nextInt(SKEW_HOURS.length)]));
            case POSTDATED_COMMIT -> schedule.postdate();
            case REFUSAL -> throw refusal();
            case REPEATED_SWAP -> {
                LateSwaps.arrive(swap);
                schedule.act();
                if (random.nextBoolean()) {
                    throw refusal();
                }
            }
            case LOST_REQUEST -> throw unknown();
            case LOST_REPLY -> {
                LateSwaps.arrive(swap);
                throw unknown();
            }
            case LATE -> {
                schedule.lateSwaps.delay(swap);
                throw unknown();
            }
            case CRASH_WITH_LATE_SWAP -> {
                schedule.lateSwaps.delay(swap);
                throw crash();
            }
            case CRASH_AFTER_SWAP -> {
                LateSwaps.arrive(swap);
                throw crash();
            }
        }
    }

    private CatalogRefusalException refusal() {
        return new CatalogRefusalException(
                "commit", REFUSALS[random.nextInt(REFUSALS.length)], new IOException("Injected"));
    }

    Node.Crash crash() {
        node.dead = true;
        return new Node.Crash();
    }

    private static CommitStateUnknownException unknown() {
        return new CommitStateUnknownException(new IOException("Injected"));
    }
}
