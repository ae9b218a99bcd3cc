/** The memory budget, and the limits on what producers may send. */
@NullMarked
package dev.firn.runtime.memory;

import org.jspecify.annotations.NullMarked;
