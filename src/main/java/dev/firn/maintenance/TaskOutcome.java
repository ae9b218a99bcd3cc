package dev.firn.maintenance;

import java.util.Locale;

/** How one run of a task ended. */
public enum TaskOutcome {
    /** There was nothing to do. */
    IDLE,
    DONE,
    /** One bounded step is done, and another is waiting. */
    PARTIAL,
    /** Another writer made the work useless, and the table is as that writer left it. */
    CONFLICT,
    FAILED;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
