/** What a source must implement, and the one driver that takes any source's messages into their tables. */
@NullMarked
package dev.firn.source.driver;

import org.jspecify.annotations.NullMarked;
