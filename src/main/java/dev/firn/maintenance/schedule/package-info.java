/** Lists the maintenance tasks, and runs them when they are due or a user asks. */
@NullMarked
package dev.firn.maintenance.schedule;

import org.jspecify.annotations.NullMarked;
