/** Checks the names of settings. */
@NullMarked
package dev.firn.runtime.settings;

import org.jspecify.annotations.NullMarked;
