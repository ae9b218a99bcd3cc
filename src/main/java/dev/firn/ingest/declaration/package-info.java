/** Creates and alters tables, from declarations, templates or the records themselves. */
@NullMarked
package dev.firn.ingest.declaration;

import org.jspecify.annotations.NullMarked;
