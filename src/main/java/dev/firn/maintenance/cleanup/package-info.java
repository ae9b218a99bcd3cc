/** The tasks that remove what a table no longer needs: old snapshots, unused files and Firn's own spent state. */
@NullMarked
package dev.firn.maintenance.cleanup;

import org.jspecify.annotations.NullMarked;
