/** Table definitions: types, column names, partition specs and properties, and changes to them. */
@NullMarked
package dev.firn.model.schema;

import org.jspecify.annotations.NullMarked;
