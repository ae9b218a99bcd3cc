/** What all input formats share: payloads, compression, and the reader of a payload's records. */
@NullMarked
package dev.firn.record.format;

import org.jspecify.annotations.NullMarked;
