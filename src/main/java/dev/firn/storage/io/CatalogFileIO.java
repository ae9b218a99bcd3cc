package dev.firn.storage.io;

import dev.firn.storage.durability.LocalFileIO;
import java.util.List;
import org.apache.iceberg.io.StorageCredential;
import org.apache.iceberg.io.SupportsStorageCredentials;

/** The FileIO that a catalog owns and closes, and through which a REST catalog hands out credentials. */
final class CatalogFileIO extends RoutingFileIO implements SupportsStorageCredentials {
    private final LazyObjectStore remote;

    CatalogFileIO(LocalFileIO local, LazyObjectStore remote) {
        super(local, remote::forLocation, file -> file);
        this.remote = remote;
    }

    @Override
    public void setCredentials(List<StorageCredential> credentials) {
        remote.setCredentials(credentials);
    }

    @Override
    public List<StorageCredential> credentials() {
        return remote.credentials();
    }

    @Override
    public void close() {
        remote.close();
    }
}
