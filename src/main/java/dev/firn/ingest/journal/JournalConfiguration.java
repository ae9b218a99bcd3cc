package dev.firn.ingest.journal;

import dev.firn.ingest.writer.AcknowledgedBatches;
import dev.firn.ingest.writer.WriterService;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.catalog.BaseTableCatalog;
import dev.firn.table.catalog.CatalogSettings;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.journal.Forwards;
import dev.firn.table.journal.JournalSettings;
import dev.firn.table.journal.JournalStore;
import dev.firn.table.journal.SoleHolder;
import dev.firn.table.journal.TableHolders;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.NestedExceptionUtils;

/** Opens the journal in its own database, or else in that of a JDBC catalog. */
@Configuration(proxyBeanMethods = false)
class JournalConfiguration {
    private static final Logger LOG = LoggerFactory.getLogger(JournalConfiguration.class);

    /** {@code own} is a database other than the catalog's, which closes with this. */
    record Opened(Optional<JournalStore> store, Optional<SqlDatabase> own) implements AutoCloseable {
        @Override
        public void close() {
            own.ifPresent(SqlDatabase::close);
        }
    }

    @Bean
    Opened journalDatabase(JournalSettings settings, CatalogSettings catalogSettings, BaseTableCatalog catalog) {
        try {
            Optional<SqlDatabase> own = Optional.ofNullable(settings.url())
                    .map(url -> SqlDatabase.open("journal", url, settings.username(), settings.password()));
            return new Opened(
                    own.or(catalog::database)
                            .map(database -> new JournalStore(
                                    database, catalogSettings.catalog().name())),
                    own);
        } catch (RuntimeException e) {
            throw new IllegalStateException(
                    "Cannot open the journal: %s. Check firn.journal.url, and that the database's user may create tables"
                            .formatted(NestedExceptionUtils.getMostSpecificCause(e)),
                    e);
        }
    }

    @Bean
    TableHolders tableHolders(Opened opened, CatalogSettings catalogSettings, Ticker ticker) {
        String seat = System.getenv("HOSTNAME") + ":"
                + Path.of(catalogSettings.dataDir()).toAbsolutePath();
        return opened.store()
                .filter(JournalStore::isShared)
                .map(store -> store.join(seat, ticker))
                .orElseGet(SoleHolder::new);
    }

    @Bean
    Forwards forwards(Opened opened, TableHolders holders, Ticker ticker) {
        return opened.store()
                .filter(JournalStore::isShared)
                .<Forwards>map(store ->
                        store.forwards(holders, ticker, CompletableFuture::get).start())
                .orElse(Forwards.NONE);
    }

    @Bean
    AcknowledgedBatches acknowledgedBatches(
            Opened opened, OpenTables tables, ReceiptStore receipts, MemoryBudget budget, MeterRegistry registry) {
        return opened.store()
                .<AcknowledgedBatches>map(store -> new RoundCommitter(store, tables, receipts, budget, registry))
                .orElse(AcknowledgedBatches.NONE);
    }

    @Bean
    Journal journal(
            Opened opened,
            TableHolders holders,
            OpenTables tables,
            ReceiptStore receipts,
            DeadLetterQueue deadLetters,
            WriterService writer,
            CommitSettings settings,
            JournalSettings journalSettings,
            MeterRegistry registry,
            Ticker ticker) {
        if (opened.store().isPresent()) {
            return new SqlJournal(
                            opened.store().get(),
                            holders,
                            tables,
                            receipts,
                            deadLetters,
                            writer,
                            writer.executor(),
                            settings,
                            journalSettings,
                            registry,
                            ticker)
                    .start();
        }
        if (!settings.interval().isZero()) {
            LOG.warn(
                    "There is no journal, so each reply waits for a commit. A busy table then commits five times a second, which"
                            + " costs requests to the store and keeps only minutes of history. Set firn.journal.url to a PostgreSQL database");
        }
        return new NoJournal(writer);
    }
}
