package dev.firn.api.http;

import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;

/** Checks the parameters that page through a list. */
final class Paging {
    private static final int MAX_LISTED = 1000;

    private Paging() {}

    static int limit(int limit) {
        if (limit < 1 || limit > MAX_LISTED) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Invalid limit %d: use 1 to %d".formatted(limit, MAX_LISTED));
        }
        return limit;
    }

    static int offset(int offset) {
        if (offset < 0) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Invalid offset %d: use 0 or more".formatted(offset));
        }
        return offset;
    }
}
