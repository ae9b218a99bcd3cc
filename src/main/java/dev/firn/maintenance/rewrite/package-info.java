/** The tasks that replace data files, delete files and manifests: compaction, conversion and retention among them. */
@NullMarked
package dev.firn.maintenance.rewrite;

import org.jspecify.annotations.NullMarked;
