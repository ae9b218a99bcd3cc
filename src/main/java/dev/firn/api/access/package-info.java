/** Decides who may do what to which table. */
@NullMarked
package dev.firn.api.access;

import org.jspecify.annotations.NullMarked;
