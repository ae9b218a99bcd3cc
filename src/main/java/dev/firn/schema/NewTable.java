package dev.firn.schema;

import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;

/** A checked declaration, in the terms that a catalog needs to create the table. */
public record NewTable(Schema schema, PartitionSpec spec, Map<String, String> properties) {}
