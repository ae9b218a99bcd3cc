/** The HTTP protocol: requests in, replies and problems out. */
@NullMarked
package dev.firn.api.http;

import org.jspecify.annotations.NullMarked;
