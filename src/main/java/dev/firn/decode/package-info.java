/** One decoder a format, each streaming straight into column buffers. */
@NullMarked
package dev.firn.decode;

import org.jspecify.annotations.NullMarked;
