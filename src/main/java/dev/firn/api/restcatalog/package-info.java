/** Iceberg's REST catalog protocol, read-only, over the catalog that Firn uses. */
@NullMarked
package dev.firn.api.restcatalog;

import org.jspecify.annotations.NullMarked;
