package dev.firn.runtime.memory;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;

/** G1 gives whole regions to an array of half a region or more, which may thus take twice its size of the heap. */
public final class HeapRegions {
    private static final int ARRAY_HEADER_BYTES = 16;
    // A smaller budget leaves the heap room for the waste, and whole regions would take up too much of it.
    private static final int MIN_REGIONS_IN_BUDGET = 32;
    private static final long REGION_BYTES = regionBytes();

    private HeapRegions() {}

    /** What to charge for an array whose elements have this size together. */
    public static long arrayBytes(long elementBytes, Reservation memory) {
        long objectBytes = elementBytes + ARRAY_HEADER_BYTES;
        return REGION_BYTES == 0
                        || objectBytes <= REGION_BYTES / 2
                        || memory.capacityBytes() < MIN_REGIONS_IN_BUDGET * REGION_BYTES
                ? elementBytes
                : (objectBytes + REGION_BYTES - 1) / REGION_BYTES * REGION_BYTES;
    }

    /** It is 0 under other collectors. */
    private static long regionBytes() {
        try {
            return Long.parseLong(ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .getVMOption("G1HeapRegionSize")
                    .getValue());
        } catch (IllegalArgumentException e) {
            // This JVM has no G1.
            return 0;
        }
    }
}
