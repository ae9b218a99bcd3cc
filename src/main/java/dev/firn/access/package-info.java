/** Decides who may do what to which table. */
@NullMarked
package dev.firn.access;

import org.jspecify.annotations.NullMarked;
