package dev.firn.storage.parquet;

import java.io.IOException;
import java.io.OutputStream;

/** A page before compression, which need not lie in one array. */
interface PageContent {
    int size();

    /** May be called more than once. */
    void writeTo(OutputStream target) throws IOException;
}
