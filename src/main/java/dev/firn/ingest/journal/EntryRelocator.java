package dev.firn.ingest.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import dev.firn.ingest.writer.StagedStreams;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.catalog.DirectoryMove;
import dev.firn.table.catalog.SqlDatabase;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.Arrays;
import org.apache.iceberg.util.JsonUtil;

/** Puts a data directory's new path into the locations of staged files, where {@link BatchEncoder} has written them. */
public final class EntryRelocator {

    private EntryRelocator() {}

    /** Relocates all entries of the embedded catalog's journal, before anything else uses it. */
    public static void relocateEntries(SqlDatabase database, DirectoryMove move) {
        database.transaction(connection -> {
            try (ResultSet journal = connection.getMetaData().getTables(null, null, "firn_journal_entries", null)) {
                if (!journal.next()) {
                    return false;
                }
            }
            try (PreparedStatement select = connection.prepareStatement("SELECT id, body FROM firn_journal_entries");
                    PreparedStatement update = connection.prepareStatement(
                            "UPDATE firn_journal_entries SET body = ?, bytes = bytes + ? WHERE id = ?");
                    ResultSet entries = select.executeQuery()) {
                while (entries.next()) {
                    byte[] entry = entries.getBytes(2);
                    byte[] moved = relocate(entry, move);
                    if (!Arrays.equals(entry, moved)) {
                        update.setBytes(1, moved);
                        update.setLong(2, (long) moved.length - entry.length);
                        update.setLong(3, entries.getLong(1));
                        update.executeUpdate();
                    }
                }
                return true;
            } catch (IOException e) {
                throw new UncheckedIOException("Cannot read an entry of the journal", e);
            }
        });
    }

    /** Whether this file holds the content of a large batch, which may name staged data files in turn. */
    public static boolean isStagedFile(Path file) {
        return StagedStreams.isOfJournal(file.getFileName().toString());
    }

    /** Copies such a file, and returns whether a location in it has changed. */
    public static boolean relocateFile(InputStream file, OutputStream copy, DirectoryMove move) throws IOException {
        try (DataInputStream in = new DataInputStream(new ZstdInputStream(file));
                DataOutputStream out = new DataOutputStream(new ZstdOutputStream(copy, 1).setChecksum(true))) {
            int files = in.readInt();
            out.writeInt(files);
            boolean changed = copyDescriptions(files, in, out, move);
            if (changed) {
                in.transferTo(out);
            }
            return changed;
        }
    }

    private static byte[] relocate(byte[] entry, DirectoryMove move) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(entry));
        ByteArrayOutputStream copy = new ByteArrayOutputStream(entry.length);
        DataOutputStream out = new DataOutputStream(copy);
        EntryLayout layout = EntryLayout.parse(EntryLayout.readHeader(in));
        // All from here to the place that is being read is still to be copied as it is.
        int copied = 0;
        while (in.available() > 0) {
            BatchHeader.read(in);
            boolean hasOwnFile = in.readBoolean();
            int files = hasOwnFile ? 0 : in.readInt();
            out.write(entry, copied, entry.length - in.available() - copied);
            if (hasOwnFile) {
                writeText(move.apply(EntryFiles.readText(in)), out);
            } else {
                copyDescriptions(files, in, out, move);
            }
            copied = entry.length - in.available();
            if (!hasOwnFile) {
                EntryFiles.skipRest(in, layout, files, MemoryBudget.unlimited());
            }
        }
        out.write(entry, copied, entry.length - copied);
        return copy.toByteArray();
    }

    private static boolean copyDescriptions(int files, DataInputStream in, DataOutputStream out, DirectoryMove move)
            throws IOException {
        boolean changed = false;
        for (int file = 0; file < files; file++) {
            ObjectNode description = (ObjectNode) JsonUtil.mapper().readTree(EntryFiles.readText(in));
            String location = description.get("file-path").asText();
            changed |= move.changes(location);
            writeText(description.put("file-path", move.apply(location)).toString(), out);
        }
        return changed;
    }

    private static void writeText(String text, DataOutputStream out) throws IOException {
        byte[] bytes = text.getBytes(UTF_8);
        out.writeInt(bytes.length);
        out.write(bytes);
    }
}
