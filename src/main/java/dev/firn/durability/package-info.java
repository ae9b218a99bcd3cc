/** Makes files on a local or mounted volume survive a power cut. */
@NullMarked
package dev.firn.durability;

import org.jspecify.annotations.NullMarked;
