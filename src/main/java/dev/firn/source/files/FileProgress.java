package dev.firn.source.files;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.StoredPositions;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/**
 * How far one batch takes a table in some files.
 *
 * @param moves at most one for each file
 * @param unwrap the array within which a file was cut. Its pieces are the same records only while the table unwraps that
 */
record FileProgress(List<Move> moves, @Nullable String unwrap) implements Progress {
    private static final SourceId SOURCE = new SourceId(FileRoute.SOURCE, "", "");

    /** The part of one file that the batch holds. */
    record Move(FileKey file, FilePlace from, FilePlace to) {}

    /** The pieces of each file follow one another. */
    static FileProgress of(List<FilePiece> pieces) {
        Map<FileKey, Move> moves = new LinkedHashMap<>();
        String unwrap = null;
        for (FilePiece piece : pieces) {
            FilePiece.Extent extent = piece.extent();
            moves.merge(
                    extent.file().key(),
                    new Move(extent.file().key(), extent.from(), extent.to()),
                    (first, next) -> new Move(first.file(), first.from(), next.to()));
            unwrap = piece.unwrap() != null ? piece.unwrap() : unwrap;
        }
        return new FileProgress(List.copyOf(moves.values()), unwrap);
    }

    @Override
    @JsonIgnore
    public boolean isFromStart() {
        return moves.stream().allMatch(move -> move.from().equals(FilePlace.START));
    }

    @Override
    public Optional<String> mismatch(StoredPositions positions) {
        FileLedger ledger = ledgerIn(positions);
        boolean fits = (unwrap == null
                        || unwrap.equals(
                                TableView.unwrapOf(positions.attempt().base().properties())))
                && moves.stream()
                        .allMatch(move -> ledger.find(move.file()).equals(new FileLedger.Standing(move.from(), false)));
        return fits
                ? Optional.empty()
                : Optional.of("Cannot append this part of a file, as %s does not stand where it begins"
                        .formatted(positions.attempt().table().name()));
    }

    /** One for each file, as the size of a forwarded batch is judged by their number. */
    @Override
    public Optional<List<Progress>> forHolder(TableMetadata table) {
        return Optional.of(moves.stream()
                .<Progress>map(move -> new FileProgress(List.of(move), unwrap))
                .toList());
    }

    @Override
    public void advance(StoredPositions positions) {
        FileLedger ledger = ledgerIn(positions);
        moves.forEach(move -> ledger.move(move.file(), move.to()));
        positions.moved(SOURCE, ledger);
    }

    private static FileLedger ledgerIn(StoredPositions positions) {
        return positions.get(
                SOURCE,
                FileLedger.class,
                (table, source) -> new FileLedger(table, positions.attempt().io()));
    }
}
