/** Loads the files under a folder or a prefix of a bucket, each exactly once. */
@NullMarked
package dev.firn.source.files;

import org.jspecify.annotations.NullMarked;
