/** The passes over a batch of messages that give its rows and its bad records. */
@NullMarked
package dev.firn.decode;

import org.jspecify.annotations.NullMarked;
