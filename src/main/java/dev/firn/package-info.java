/** The application: start-up and nothing else. */
@NullMarked
package dev.firn;

import org.jspecify.annotations.NullMarked;
