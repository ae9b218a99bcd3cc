/** Thread pools, the ticker, and helpers for futures and retries. */
@NullMarked
package dev.firn.runtime.concurrent;

import org.jspecify.annotations.NullMarked;
