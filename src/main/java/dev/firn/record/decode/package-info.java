/** The passes over a batch of messages that give its rows and its bad records. */
@NullMarked
package dev.firn.record.decode;

import org.jspecify.annotations.NullMarked;
