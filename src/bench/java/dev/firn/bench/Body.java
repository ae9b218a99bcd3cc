package dev.firn.bench;

import java.util.List;

/** One request's records. */
record Body(String type, byte[] bytes, int rows) {
    static long rows(List<Body> bodies) {
        return bodies.stream().mapToLong(Body::rows).sum();
    }
}
