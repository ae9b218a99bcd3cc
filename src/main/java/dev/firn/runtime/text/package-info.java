/** Users' text and failures, as messages may quote them. */
@NullMarked
package dev.firn.runtime.text;

import org.jspecify.annotations.NullMarked;
