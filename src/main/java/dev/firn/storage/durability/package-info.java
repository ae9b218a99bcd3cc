/** Makes files on a local or mounted volume survive a power cut. */
@NullMarked
package dev.firn.storage.durability;

import org.jspecify.annotations.NullMarked;
