package dev.firn.ingest.writer;

/** Stands for one write in those that follow it, so that they do not keep its rows in memory. */
public final class Turn {
    private volatile boolean stored;

    boolean isStored() {
        return stored;
    }

    void setStored() {
        stored = true;
    }
}
