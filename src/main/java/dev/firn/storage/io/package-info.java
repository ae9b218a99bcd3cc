/** The FileIOs of tables, on a local volume or an object store. */
@NullMarked
package dev.firn.storage.io;

import org.jspecify.annotations.NullMarked;
