package dev.firn.table.journal;

import dev.firn.model.table.TableName;

/**
 * One table as the journal knows it.
 *
 * @param name the name under which the table was last written
 * @param round the round that is committed next
 * @param isSealed whether that round's entries are chosen
 */
public record JournalTable(String uuid, TableName name, long round, boolean isSealed) {}
