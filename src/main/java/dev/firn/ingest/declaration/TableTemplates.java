package dev.firn.ingest.declaration;

import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.schema.NewTable;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The configured templates, each known to make a table. */
final class TableTemplates {
    private final List<TableTemplate> templates;
    private final List<NewTable> tables = new ArrayList<>();

    /** Throws at a template that makes no table, and so stops the start. */
    TableTemplates(List<TableTemplate> templates, Limits limits, TransformCheck transforms) {
        this.templates = templates;
        for (TableTemplate template : templates) {
            try {
                NewTable table = template.newTable(limits);
                transforms.requireUsable(table.schema(), table.properties());
                tables.add(table);
            } catch (InvalidDeclarationException | IllegalArgumentException e) {
                throw new IllegalArgumentException(
                        "Invalid firn.templates[%d]. %s".formatted(tables.size(), e.getMessage()));
            }
        }
    }

    /** What the first template that matches the name declares. */
    Optional<NewTable> find(TableName name) {
        return IntStream.range(0, templates.size())
                .filter(index -> templates.get(index).matches(name))
                .mapToObj(tables::get)
                .findFirst();
    }
}
