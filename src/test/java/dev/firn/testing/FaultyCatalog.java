package dev.firn.testing;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.TableName;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.catalog.CatalogNotes;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.catalog.TablePointer;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/** A real store that lets a test act, or fail, before each step of a commit. */
public class FaultyCatalog implements TableCatalog {
    /** What a commit does to the catalog and the warehouse, apart from the swap. */
    public enum Step {
        CREATE,
        REFRESH,
        WRITE,
        SYNC,
        DELETE
    }

    /** What happens at each step. By default, nothing out of the ordinary. */
    public interface Faults {
        default void before(Step step, TableName table) {}

        default void swap(TableName table, PreparedCommit swap) {
            swap.apply();
        }
    }

    public static final Faults NONE = new Faults() {};

    private final TableCatalog store;
    private volatile Faults faults = NONE;

    public FaultyCatalog(TableCatalog store) {
        this.store = store;
    }

    public void inject(Faults next) {
        faults = next;
    }

    @Override
    public Optional<TablePointer> open(TableName name) {
        faults.before(Step.REFRESH, name);
        return store.open(name).map(handle -> new Handle(name, handle));
    }

    @Override
    public void create(TableName name, NewTable table, String location) {
        faults.before(Step.CREATE, name);
        store.create(name, table, location);
    }

    @Override
    public void rename(TableName from, TableName to) {
        faults.before(Step.CREATE, to);
        store.rename(from, to);
    }

    @Override
    public CatalogNotes notes() {
        return store.notes();
    }

    @Override
    public List<TableName> list() {
        return store.list();
    }

    private final class Handle implements TablePointer {
        private final TableName name;
        private final TablePointer handle;

        Handle(TableName name, TablePointer handle) {
            this.name = name;
            this.handle = handle;
        }

        @Override
        public TableMetadata current() {
            return handle.current();
        }

        @Override
        public TableMetadata refresh() {
            faults.before(Step.REFRESH, name);
            return handle.refresh();
        }

        @Override
        public TableOperations operations(TableMetadata metadata) {
            return handle.operations(metadata);
        }

        @Override
        public UncommittedFiles newFiles() {
            return new Files(name, handle.newFiles());
        }

        @Override
        public PreparedCommit prepare(TableMetadata base, TableMetadata next, UncommittedFiles files) {
            PreparedCommit swap = handle.prepare(base, next, files);
            return new PreparedCommit() {
                @Override
                public void apply() {
                    faults.swap(name, swap);
                }

                @Override
                public boolean mayBeSentTwice() {
                    return swap.mayBeSentTwice();
                }

                @Override
                public boolean canStillLand(TableMetadata current) {
                    return swap.canStillLand(current);
                }
            };
        }
    }

    private final class Files implements UncommittedFiles, FileIO {
        private final TableName name;
        private final UncommittedFiles files;

        Files(TableName name, UncommittedFiles files) {
            this.name = name;
            this.files = files;
        }

        @Override
        public FileIO io() {
            return this;
        }

        @Override
        public void sync() {
            faults.before(Step.SYNC, name);
            files.sync();
        }

        @Override
        public void discard() {
            try {
                faults.before(Step.DELETE, name);
            } catch (RuntimeException e) {
                return;
            }
            files.discard();
        }

        @Override
        public InputFile newInputFile(String path) {
            return files.io().newInputFile(path);
        }

        @Override
        public InputFile newInputFile(ManifestFile manifest) {
            return files.io().newInputFile(manifest);
        }

        @Override
        public OutputFile newOutputFile(String path) {
            faults.before(Step.WRITE, name);
            return files.io().newOutputFile(path);
        }

        @Override
        public void deleteFile(String path) {
            faults.before(Step.DELETE, name);
            files.io().deleteFile(path);
        }
    }
}
