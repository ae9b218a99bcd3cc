/** What decoding needs to know of the table that records are for, prepared for matching names quickly. */
@NullMarked
package dev.firn.record.column;

import org.jspecify.annotations.NullMarked;
