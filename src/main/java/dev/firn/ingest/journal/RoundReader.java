package dev.firn.ingest.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firn.ingest.writer.StagedStreams;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.RowChangesCodec;
import dev.firn.model.vector.VectorCodec;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.conversion.ConvertedColumns;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.DeadLetterBytes;
import dev.firn.table.dedup.CommitRequirements.Keyed;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Receipt;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.scan.UncommittedRows;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.JsonUtil;
import org.jspecify.annotations.Nullable;

/** Reads entries, as {@link BatchEncoder} wrote them, into the {@link RoundRows} of one commit. */
final class RoundReader implements AutoCloseable {

    private final TableMetadata metadata;
    private final Table table;
    private final EntryLayout present;
    private final ReceiptStore receiptStore;
    private final Map<IdempotencyKey, Receipt> receipts;
    private final Map<Integer, List<Integer>> otherIds;
    private final MemoryBudget budget;
    private final Reservation memory;
    private final PrewrittenFiles scratch;
    private final RoundRows round;
    private final List<String> consumedFiles = new ArrayList<>();

    private byte[] header = {};
    private EntryLayout layout;
    // Rows of an earlier layout. They are gathered and converted together, and follow the rows that the round has.
    private @Nullable ReservedBatch earlier;

    /** {@code receipts} are those that the table is known to have, by the names of their keys. */
    RoundReader(
            OpenTable open,
            TableMetadata metadata,
            ReceiptStore receiptStore,
            Map<IdempotencyKey, Receipt> receipts,
            MemoryBudget budget) {
        this.metadata = metadata;
        this.table = open.view(metadata);
        this.present = EntryLayout.of(metadata);
        this.layout = present;
        this.receiptStore = receiptStore;
        this.receipts = receipts;
        this.otherIds = ConvertedColumns.otherIds(metadata);
        this.budget = budget;
        this.memory = budget.reserve();
        this.scratch = new PrewrittenFiles(open);
        this.round = new RoundRows(metadata, memory);
    }

    void read(byte[] entry) {
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(entry))) {
            byte[] next = EntryLayout.readHeader(in);
            if (!Arrays.equals(next, header)) {
                convertEarlier();
                header = next;
                EntryLayout parsed = EntryLayout.parse(next);
                if (parsed.schema().highestFieldId() > metadata.lastColumnId()) {
                    throw new LostColumnsException(table.name(), parsed.schema());
                }
                layout = parsed.hasRowsOf(present)
                        ? new EntryLayout(present.schema(), parsed.spec(), present.isUpsert())
                        : parsed;
            }
            while (in.available() > 0) {
                readBatch(in);
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read an entry of the journal for " + table.name(), e);
        }
    }

    /** The memory that the entries take so far. */
    long bytes() {
        return memory.bytes() + (earlier == null ? 0 : earlier.bytes());
    }

    /** All that was read. It is valid until this reader is closed. */
    RoundRows finish() {
        convertEarlier();
        return round;
    }

    /** The staged files that the table will not need once it has these rows. */
    List<String> consumedFiles() {
        return consumedFiles;
    }

    @Override
    public void close() {
        if (earlier != null) {
            earlier.close();
        }
        memory.close();
        scratch.close();
    }

    private void readBatch(DataInputStream in) throws IOException {
        BatchHeader batch = BatchHeader.read(in);
        boolean hasOwnFile = in.readBoolean();
        if (!hasOwnFile) {
            readContent(in, batch);
            return;
        }
        String location = new String(StagedStreams.readBytes(in), UTF_8);
        consumedFiles.add(location);
        try (DataInputStream file = StagedStreams.open(table.io(), location)) {
            readContent(file, batch);
            StagedStreams.requireEnd(file, location);
        }
    }

    private void readContent(DataInputStream in, BatchHeader batch) throws IOException {
        // A receipt comes from a request with this key that another replica committed at the same moment. If that had
        // another body, both were acknowledged, so both are stored.
        Keyed key = batch.key();
        Receipt receipt = key == null ? null : receipts.get(key.key().name());
        if (key != null && receipt != null && receipt.key().equals(key.key())) {
            skipContent(in);
            return;
        }
        if (!round.require(batch.conditions())) {
            readOvertaken(in, batch);
            return;
        }
        readRows(in, batch.sender(), false);
        round.addKeys(
                key == null
                        ? batch.firstDeliveries()
                        : List.of(
                                receipt == null
                                        ? key
                                        : new Keyed(key.key().ofFirstDelivery(), key.accepted(), key.rejected())));
    }

    /** Reads a queue's batch that reached the journal only after a commit which may have held the same messages. */
    private void readOvertaken(DataInputStream in, BatchHeader batch) throws IOException {
        Function<IdempotencyKey, Optional<Receipt>> stored = receiptStore.finder(metadata, table.io());
        long repeated = batch.firstDeliveries().stream()
                .filter(keyed -> stored.apply(keyed.key().ofRepeat()).isPresent())
                .count();
        if (batch.hasOnlyKeyedRecords() && repeated == batch.firstDeliveries().size()) {
            skipContent(in);
        } else if (repeated == 0 && !present.isUpsert()) {
            readRows(in, batch.sender(), false);
            round.addKeys(batch.firstDeliveries());
        } else {
            int first = nextRow();
            readRows(in, batch.sender(), true);
            convertEarlier();
            round.refuseFrom(
                    first,
                    present.isUpsert()
                            ? "Cannot tell whether this change would undo a later one, as another subscription had taken its queue over: discard it, unless two replicas were reading the queue at once"
                            : "Cannot tell whether the table has this record, as the broker has delivered a part of its batch again: replay it only if the table lacks it");
        }
    }

    /** With {@code opensFiles}, the rows of staged data files are read too. */
    private void readRows(DataInputStream in, Journal.Sender sender, boolean opensFiles) throws IOException {
        int files = in.readInt();
        if (files > 0) {
            convertEarlier();
        }
        int first = nextRow();
        round.addBatch(first, sender);
        for (int file = 0; file < files; file++) {
            addFile(StagedStreams.readBytes(in), opensFiles);
        }
        if (files == 0) {
            VectorCodec.read(in, layout.hasRowsOf(present) ? round.rows : earlierRows());
        }
        if (layout.isUpsert()) {
            RowChangesCodec.read(in, round.changes, first, nextRow(), this::addConverted);
        }
        int letters = in.readInt();
        if (letters > 0) {
            for (DeadLetter letter : DeadLetterBytes.read(StagedStreams.readBytes(in), letters, memory)) {
                round.addLetter(letter, first + in.readInt());
            }
        }
    }

    private void skipContent(DataInputStream in) throws IOException {
        int files = in.readInt();
        for (int file = 0; file < files; file++) {
            consumedFiles.add(JsonUtil.mapper()
                    .readTree(StagedStreams.readBytes(in))
                    .path("file-path")
                    .asText());
        }
        try (Reservation skipped = budget.reserve()) {
            EntryFiles.skipRest(in, layout, files, skipped);
        }
    }

    /** A data file is committed as it is, unless the table has changed in more than new columns. Its rows are then read. */
    private void addFile(byte[] description, boolean opens) throws IOException {
        JsonNode json = JsonUtil.mapper().readTree(description);
        Optional<DataFile> described = opens ? Optional.empty() : describe(json);
        if (described.isPresent()) {
            round.addFile(described.get(), description.length);
            return;
        }
        DataFile file = DataFiles.builder(PartitionSpec.unpartitioned())
                .withPath(json.path("file-path").asText())
                .withFileSizeInBytes(json.path("file-size-in-bytes").asLong())
                .withRecordCount(json.path("record-count").asLong())
                .withFormat(FileFormat.PARQUET)
                .build();
        consumedFiles.add(file.location());
        int first = round.rows.rows();
        new UncommittedRows(table, budget).addTo(round.rows, file);
        round.checkConverted(first, round.rows.rows(), false);
    }

    /** Empty if the table cannot take the file as it is. Its partition spec need not be the table's present one. */
    private Optional<DataFile> describe(JsonNode json) {
        boolean hasSpec =
                metadata.specs().stream().map(PartitionSpecParser::toJson).anyMatch(layout.spec()::equals);
        if (present.isUpsert() || !hasSpec || !SchemaRequirement.isOnlyExtended(layout.schema(), present.schema())) {
            return Optional.empty();
        }
        try {
            return Optional.of((DataFile) ContentFileParser.fromJson(json, metadata.specsById()));
        } catch (IllegalArgumentException e) {
            // Iceberg writes NaN and the infinities as partition values that it cannot read back.
            return Optional.empty();
        }
    }

    /** A patch that gave a column before its conversion gives the column that has taken its place. */
    private void addConverted(Set<Integer> given) {
        otherIds.forEach((id, others) -> {
            if (!Collections.disjoint(given, others)) {
                given.add(id);
            }
        });
    }

    private int nextRow() {
        return round.rows.rows() + (earlier == null ? 0 : earlier.rows());
    }

    private ColumnBatch earlierRows() {
        if (earlier == null) {
            earlier = ReservedBatch.empty(layout.schema(), budget);
        }
        return earlier.batch();
    }

    private void convertEarlier() {
        if (earlier != null) {
            int first = round.rows.rows();
            new UncommittedRows(table, budget).addTo(round.rows, earlier.batch(), scratch.io());
            earlier.close();
            earlier = null;
            round.checkConverted(first, round.rows.rows(), layout.hasKeyOf(present));
        }
    }
}
