package dev.firn.table.journal;

import dev.firn.model.table.TableName;

/**
 * Names one piece of work in the {@link JobStore}.
 *
 * @param batch is the same for jobs that were offered together
 */
public record Job(String batch, int number, TableName table) {}
