/** The commit loop: retries conflicts, resolves unknown outcomes, and keeps Firn's state in table properties. */
@NullMarked
package dev.firn.table.commit;

import org.jspecify.annotations.NullMarked;
