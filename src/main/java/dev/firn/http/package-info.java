/** The HTTP protocol: requests in, replies and problems out. */
@NullMarked
package dev.firn.http;

import org.jspecify.annotations.NullMarked;
