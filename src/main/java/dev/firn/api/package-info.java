/** What clients call: the HTTP routes, the Iceberg REST catalog, and who may use them. */
@NullMarked
package dev.firn.api;

import org.jspecify.annotations.NullMarked;
