package dev.firn.source.toy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Origin;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.PolledBatch;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.TableDestination;
import dev.firn.table.commit.OpenTables;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.CompletableFuture;

/**
 * The smallest whole source, as an example to copy. It reads a diary with one JSON entry for each day, and its position is
 * the last day that was read. Nothing outside this package knows of it.
 */
final class DiarySource implements Source<String> {
    private static final int DAYS_PER_BATCH = 2;

    private final NavigableMap<String, String> diary;
    private final TableName table;
    private final OpenTables tables;
    private final IngestService ingest;
    private String lastSubmitted = Bookmark.NO_DAY;

    DiarySource(NavigableMap<String, String> diary, TableName table, OpenTables tables, IngestService ingest) {
        this.diary = diary;
        this.table = table;
        this.tables = tables;
        this.ingest = ingest;
    }

    @Override
    public CompletableFuture<String> locate() {
        return CompletableFuture.supplyAsync(
                () -> tables.refresh(table).map(Bookmark::dayIn).orElse(Bookmark.NO_DAY));
    }

    @Override
    public Resumed resume(String lastStored) {
        lastSubmitted = lastStored;
        return new Resumed.Rewound(new TableDestination(ingest, table));
    }

    @Override
    public Polled poll(int maxMessages) {
        List<String> days = diary.tailMap(lastSubmitted, false).keySet().stream()
                .limit(Math.min(maxMessages, DAYS_PER_BATCH))
                .toList();
        return days.isEmpty() ? Polled.None.YET : new Polled.Ready(new Entries(days));
    }

    private record DiaryOrigin(List<String> days) implements Origin {
        @Override
        public String type() {
            return "diary";
        }

        @Override
        public String describe(SourceBatch batch, int message, int record) {
            return "the diary's entry of " + days.get(message);
        }
    }

    private final class Entries implements PolledBatch {
        private final List<String> days;
        private final Bookmark.Move move;
        private final MessageArena messages = new MessageArena();

        Entries(List<String> days) {
            this.days = days;
            this.move = new Bookmark.Move(lastSubmitted, days.get(days.size() - 1));
            for (String day : days) {
                messages.add(
                        Payload.of(InputFormat.JSON, diary.get(day).getBytes(UTF_8)), null, MessageArena.NO_TIMESTAMP);
            }
        }

        @Override
        public int size() {
            return days.size();
        }

        @Override
        public long bytes() {
            return messages.chargedBytes();
        }

        @Override
        public Pace pace() {
            return Pace.PROMPT;
        }

        @Override
        public SourceBatch build(Reservation memory, Pace pace) {
            return new SourceBatch(
                    table,
                    new DiaryOrigin(days),
                    Instant.now(),
                    messages,
                    Map.of(),
                    List.of(move),
                    ErrorPolicy.DEAD_LETTER,
                    pace);
        }

        @Override
        public void submitted() {
            lastSubmitted = move.to();
        }

        /** The table has the position, and the diary needs no acknowledgement. */
        @Override
        public void stored(IngestResult result) {}

        @Override
        public boolean reject(String reason) {
            return false;
        }
    }
}
