/** Memory, threads, time and settings. */
@NullMarked
package dev.firn.runtime;

import org.jspecify.annotations.NullMarked;
