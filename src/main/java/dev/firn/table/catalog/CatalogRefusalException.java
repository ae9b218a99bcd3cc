package dev.firn.table.catalog;

import java.util.OptionalInt;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.exceptions.BadRequestException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.apache.iceberg.exceptions.RESTException;

/** A REST catalog turned a request down without applying it. What it said may quote credentials, so only the cause has it. */
public final class CatalogRefusalException extends RuntimeException {
    // Iceberg has no exception of its own for most statuses, and gives the status in the message alone.
    private static final Pattern CLIENT_ERROR = Pattern.compile("Unable to process \\(code: (4\\d\\d),");
    private static final int REQUEST_TIMEOUT = 408;
    private static final int TOO_MANY_REQUESTS = 429;
    // Statuses that the same request will get again. A 400 is not one: servers also give it to a commit that lost a
    // race, or whose timestamp is ahead of their clock.
    private static final Set<Integer> PERMANENT = Set.of(405, 406, 413, 415, 422, 501);

    private final int status;
    private final boolean permanent;

    /**
     * A refusal with an HTTP status.
     *
     * @param action what was refused, such as "commit to shop.orders"
     */
    public CatalogRefusalException(String action, int status, Throwable cause) {
        this(action, status, PERMANENT.contains(status), cause);
    }

    CatalogRefusalException(String action, int status, boolean permanent, Throwable cause) {
        super(
                "Cannot %s: the catalog refused it with status %d, for a reason that is in Firn's log"
                        .formatted(action, status),
                cause);
        this.status = status;
        this.permanent = permanent;
    }

    /** Whether the catalog asks for fewer requests. */
    public boolean isThrottling() {
        return status == TOO_MANY_REQUESTS;
    }

    /** Whether the same request will be refused again. */
    public boolean isPermanent() {
        return permanent;
    }

    /** The status, if this is how Iceberg's REST client reports a refusal other than a conflict or an absent table. */
    static OptionalInt statusOf(RuntimeException e) {
        if (e instanceof BadRequestException || e instanceof IllegalArgumentException) {
            return OptionalInt.of(400);
        } else if (e instanceof NotAuthorizedException) {
            return OptionalInt.of(401);
        } else if (e instanceof ForbiddenException) {
            return OptionalInt.of(403);
        } else if (e instanceof UnsupportedOperationException) {
            return OptionalInt.of(501);
        }
        Matcher status = CLIENT_ERROR.matcher(String.valueOf(e.getMessage()));
        // A 408 is no refusal: a gateway may time a request out after it has passed it on to the catalog.
        return e instanceof RESTException && status.lookingAt() && Integer.parseInt(status.group(1)) != REQUEST_TIMEOUT
                ? OptionalInt.of(Integer.parseInt(status.group(1)))
                : OptionalInt.empty();
    }

    static boolean isPermanentForCreate(int status) {
        return status == 400 || PERMANENT.contains(status);
    }
}
