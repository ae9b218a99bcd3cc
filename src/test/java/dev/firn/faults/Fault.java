package dev.firn.faults;

/** What may befall a commit. */
enum Fault {
    /** The process dies before this step. */
    CRASH,
    /** The step fails. */
    IO_ERROR,
    /** The process stalls while another takes its partitions or its requests over, or just commits first. */
    STALL,
    /** Another engine expires all history and deletes its files at once. */
    EXPIRY,
    /** The process's wall clock jumps ahead or back, by more than any window. */
    CLOCK_JUMP,
    /** Another engine dates a commit two hours ahead. */
    POSTDATED_COMMIT,
    /** The catalog refuses the swap with a 4xx. */
    REFUSAL,
    /** The swap is applied, another process goes on, and the reply is that to the client's repeat. */
    REPEATED_SWAP,
    /** The swap is applied, and its reply is lost. */
    LOST_REPLY,
    /** The swap never arrives, and the caller cannot tell. */
    LOST_REQUEST,
    /** The swap times out, and arrives some steps later. */
    LATE,
    /** The process dies with its swap on the way. */
    CRASH_WITH_LATE_SWAP,
    /** The process dies right after its swap. */
    CRASH_AFTER_SWAP;

    static final Fault[] AT_ANY_STEP = {CRASH, IO_ERROR, STALL, STALL, EXPIRY, CLOCK_JUMP};
}
