package dev.firn.source.files;

import java.util.Collection;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Says which files this replica loads first, so that replicas do not read the same ones. This only saves work: the commit decides
 * who has loaded a file, and a replica also takes the files that the others leave lying.
 */
record FileShare(String replica, Collection<String> replicas) {
    static final FileShare ALL = new FileShare("", List.of());

    /** The replica with the highest hash of its name and the key has the file, so few files move when one comes or goes. */
    boolean has(FileKey key) {
        long own = weight(replica, key);
        return replicas.stream().allMatch(other -> weight(other, key) <= own);
    }

    private static long weight(String replica, FileKey key) {
        return new SplittableRandom(key.low() + replica.hashCode()).nextLong();
    }
}
