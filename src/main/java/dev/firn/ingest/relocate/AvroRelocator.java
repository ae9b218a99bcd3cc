package dev.firn.ingest.relocate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.table.catalog.DirectoryMove;
import dev.firn.table.catalog.Relocator;
import dev.firn.table.commit.StateProperties;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.apache.avro.Schema;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileConstants;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetadataColumns;
import org.jspecify.annotations.Nullable;

/**
 * Relocates manifests, manifest lists and lists of freed files. Their records are copied as plain Avro, one at a time, which
 * keeps every field of any format version and any writer. Each recorded length is taken from the file as it is now, so it
 * comes out right wherever an earlier run has stopped.
 */
final class AvroRelocator {
    private static final int MAX_REMEMBERED = 10_000;
    private static final int PATH_ID = MetadataColumns.DELETE_FILE_PATH.fieldId();

    private interface RecordEdit {
        /** Returns the record to write in this one's place, or null if it stays as it is. */
        @Nullable
        Object apply(Object record) throws IOException;
    }

    private final DirectoryMove move;
    private final FileReplacer files;
    private final int syncIntervalBytes;
    private final DeleteFileRelocator deletes;
    // Many manifests name one delete file, and many lists one manifest. These only save work.
    private final Cache<Path, Boolean> relocatedDeletes = newCache();
    private final Cache<Path, Long> entryCounts = newCache();

    AvroRelocator(DirectoryMove move, FileReplacer files, int syncIntervalBytes) {
        this.move = move;
        this.files = files;
        this.syncIntervalBytes = syncIntervalBytes;
        this.deletes = new DeleteFileRelocator(move, files);
    }

    /** Relocates a manifest with the delete files that it names. Does nothing to a file of another kind. */
    void manifest(Path file) throws IOException {
        if (isAvro(file) && !isSideFile(file)) {
            edit(
                    file,
                    schema -> schema.getName().equals("manifest_entry") ? Optional.of(this::entry) : Optional.empty());
        }
    }

    /** Relocates a manifest list, or a list of freed files. Does nothing to a file of another kind. */
    void list(Path file) throws IOException {
        if (isAvro(file)) {
            edit(file, schema -> {
                if (isSideFile(file) && schema.getType() == Schema.Type.STRING) {
                    return Optional.of(freed -> move.changes(freed.toString()) ? move.apply(freed.toString()) : null);
                }
                return schema.getName().equals("manifest_file") ? Optional.of(this::listed) : Optional.empty();
            });
        }
    }

    private @Nullable Object entry(Object entry) throws IOException {
        GenericRecord file = (GenericRecord) ((GenericRecord) entry).get("data_file");
        boolean changed = movePath(file, "file_path");
        if (!Objects.equals(get(file, "content"), FileContent.POSITION_DELETES.id())) {
            return changed ? entry : null;
        }
        boolean namesMovedFile = movePath(file, "referenced_data_file");
        namesMovedFile |= moveBounds(file);
        String location = file.get("file_path").toString();
        if (!move.covers(location)) {
            if (namesMovedFile) {
                throw Relocator.refusal(
                        move,
                        "%s lies outside it, and deletes rows of a file inside. Move the directory back, and relocate it there"
                                .formatted(location));
            }
            return null;
        }
        Path path = LocalFileIO.path(location);
        if (Files.exists(path) && relocateDeletes(path, file.get("file_format").toString())) {
            changed |= set(file, "file_size_in_bytes", Files.size(path));
            changed |= get(file, "split_offsets") != null && set(file, "split_offsets", null);
        }
        return changed || namesMovedFile ? entry : null;
    }

    /** Returns false if the file is damaged. It then keeps its recorded length, by which verify tells that. */
    private boolean relocateDeletes(Path file, String format) throws IOException {
        Boolean isSound = relocatedDeletes.getIfPresent(file);
        if (isSound == null) {
            isSound = switch (FileFormat.fromString(format)) {
                case PARQUET -> deletes.parquet(file);
                case PUFFIN -> deletes.puffin(file);
                case AVRO ->
                    edit(file, schema -> Optional.of(row -> movePath((GenericRecord) row, "file_path") ? row : null));
                default ->
                    throw Relocator.refusal(
                            move,
                            "Firn cannot write %s, as it is %s. Move the directory back, and relocate it there"
                                    .formatted(file, format.toUpperCase(Locale.ROOT)));
            };
            relocatedDeletes.put(file, isSound);
        }
        return isSound;
    }

    /** Readers match a delete file with data files by these bounds. Unequal ones may be cut short, so they are dropped. */
    private boolean moveBounds(GenericRecord file) {
        GenericRecord lower = pathBound(file, "lower_bounds");
        GenericRecord upper = pathBound(file, "upper_bounds");
        if (lower == null || upper == null) {
            return false;
        }
        String path =
                UTF_8.decode(((ByteBuffer) lower.get("value")).duplicate()).toString();
        if (!lower.get("value").equals(upper.get("value"))) {
            if (!move.covers(file.get("file_path").toString())) {
                return move.changes(path);
            }
            ((List<?>) file.get("lower_bounds")).removeIf(AvroRelocator::isPathBound);
            ((List<?>) file.get("upper_bounds")).removeIf(AvroRelocator::isPathBound);
            return true;
        }
        ByteBuffer moved = ByteBuffer.wrap(move.apply(path).getBytes(UTF_8));
        upper.put("value", moved);
        return set(lower, "value", moved);
    }

    private static @Nullable GenericRecord pathBound(GenericRecord file, String field) {
        return get(file, field) instanceof List<?> bounds
                ? (GenericRecord) bounds.stream()
                        .filter(AvroRelocator::isPathBound)
                        .findFirst()
                        .orElse(null)
                : null;
    }

    private static boolean isPathBound(Object bound) {
        return ((GenericRecord) bound).get("key").equals(PATH_ID);
    }

    private @Nullable Object listed(Object listed) throws IOException {
        GenericRecord manifest = (GenericRecord) listed;
        boolean changed = movePath(manifest, "manifest_path");
        String location = manifest.get("manifest_path").toString();
        if (move.covers(location) && Files.exists(LocalFileIO.path(location))) {
            Path path = LocalFileIO.path(location);
            long recorded = manifest.getSchema().getFields().stream()
                    .filter(field -> field.name().endsWith("_files_count"))
                    .mapToLong(field -> manifest.get(field.pos()) instanceof Integer count ? count : 0)
                    .sum();
            // A manifest that is cut off between two blocks is valid Avro. Readers notice only while its length falls
            // short.
            boolean isWhole = entryCounts.get(path, this::countEntries) >= recorded;
            changed |= set(manifest, "manifest_length", Files.size(path) + (isWhole ? 0 : 1));
        }
        return changed ? listed : null;
    }

    private long countEntries(Path manifest) {
        try {
            return BlockLayout.read(files.io().newInputFile(manifest.toString()))
                    .entries();
        } catch (BlockLayout.DamagedException e) {
            return -1;
        }
    }

    /** {@code editFor} is empty for a schema of which nothing is to change. Returns false if the file is damaged. */
    private boolean edit(Path file, Function<Schema, Optional<RecordEdit>> editFor) throws IOException {
        return files.replace(file, location -> {
            // Avro reports damage as it reports a failure of the disk, and ends quietly at a block that is cut off.
            BlockLayout.read(files.io().newInputFile(file.toString()));
            try (InputStream in = new BufferedInputStream(Files.newInputStream(file));
                    DataFileStream<Object> records = new DataFileStream<>(in, new GenericDatumReader<>())) {
                Optional<RecordEdit> edit = editFor.apply(records.getSchema());
                return edit.isPresent() && copy(records, edit.get(), location);
            }
        });
    }

    private boolean copy(DataFileStream<Object> records, RecordEdit edit, String location) throws IOException {
        boolean changed = false;
        try (OutputStream out = files.io().newOutputFile(location).create();
                DataFileWriter<Object> writer = new DataFileWriter<>(new GenericDatumWriter<>())) {
            records.getMetaKeys().stream()
                    .filter(key -> !DataFileWriter.isReservedMeta(key))
                    .forEach(key -> writer.setMeta(key, records.getMeta(key)));
            writer.setCodec(CodecFactory.fromString(Objects.requireNonNullElse(
                            records.getMetaString(DataFileConstants.CODEC), DataFileConstants.NULL_CODEC)))
                    .setSyncInterval(syncIntervalBytes)
                    .create(records.getSchema(), out);
            for (Object record : records) {
                Object edited = edit.apply(record);
                changed |= edited != null;
                writer.append(Objects.requireNonNullElse(edited, record));
            }
        }
        return changed;
    }

    private boolean movePath(GenericRecord record, String field) {
        Object location = get(record, field);
        return location != null
                && move.changes(location.toString())
                && set(record, field, move.apply(location.toString()));
    }

    private static @Nullable Object get(GenericRecord record, String field) {
        return record.hasField(field) ? record.get(field) : null;
    }

    /** Returns whether the field had another value. */
    private static boolean set(GenericRecord record, String field, @Nullable Object value) {
        Object before = record.get(field);
        record.put(field, value);
        return !Objects.equals(before, value);
    }

    private static boolean isAvro(Path file) {
        return file.toString().endsWith(".avro");
    }

    private static boolean isSideFile(Path file) {
        return file.getFileName().toString().startsWith(StateProperties.SIDE_FILE_PREFIX);
    }

    private static <V> Cache<Path, V> newCache() {
        return Caffeine.newBuilder()
                .maximumSize(MAX_REMEMBERED)
                .executor(Runnable::run)
                .build();
    }
}
