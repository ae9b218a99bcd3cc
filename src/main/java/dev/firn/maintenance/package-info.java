/**
 * What all maintenance tasks share: {@link dev.firn.maintenance.Task}, its context and its report. The tasks and their
 * scheduling are in the packages below.
 */
@NullMarked
package dev.firn.maintenance;

import org.jspecify.annotations.NullMarked;
