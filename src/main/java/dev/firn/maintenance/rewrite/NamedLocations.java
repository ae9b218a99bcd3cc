package dev.firn.maintenance.rewrite;

import java.util.function.UnaryOperator;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.io.LocationProvider;

/** A table's locations for new data files, with a mark added to each name, such as that the file is sorted. */
record NamedLocations(LocationProvider table, UnaryOperator<String> naming) implements LocationProvider {
    @Override
    public String newDataLocation(String fileName) {
        return table.newDataLocation(naming.apply(fileName));
    }

    @Override
    public String newDataLocation(PartitionSpec spec, StructLike partition, String fileName) {
        return table.newDataLocation(spec, partition, naming.apply(fileName));
    }
}
