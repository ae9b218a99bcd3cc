package dev.firn.bench;

import dev.firn.testing.PostgresServer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Processes that share a catalog and a journal in PostgreSQL, and a warehouse on the local disk. */
final class ReplicaSet implements AutoCloseable {
    final List<FirnServer> all = new ArrayList<>();
    final Warehouse warehouse;

    ReplicaSet(Run run, int count, PostgresServer postgres, String... more) throws Exception {
        Map<String, String> catalog = new HashMap<>(
                postgres.catalogProperties(run.directory("lake-of-" + count).toString()));
        List<String> settings = new ArrayList<>(List.of(more));
        catalog.forEach((key, value) -> settings.add("firn.catalog.properties.%s=%s".formatted(key, value)));
        this.warehouse = new Warehouse(catalog);
        try {
            for (int replica = 1; replica <= count; replica++) {
                all.add(FirnServer.withDefaults(
                        run.directory("firn-%d-of-%d".formatted(replica, count)),
                        FirnServer.JAR,
                        settings.toArray(String[]::new)));
            }
        } catch (Exception e) {
            close();
            throw e;
        }
    }

    /** The replicas in turn. */
    FirnServer get(int index) {
        return all.get(index % all.size());
    }

    FirnServer holderOf(String table) throws IOException {
        for (FirnServer replica : all) {
            if (replica.metric("firn_table_holder", "." + table + "\"") > 0) {
                return replica;
            }
        }
        throw new IllegalStateException("Cannot find the holder of " + table);
    }

    double cpuMillis() {
        return all.stream().mapToDouble(replica -> replica.process.cpuMillis()).sum();
    }

    double sum(String metric, String label) throws IOException {
        double sum = 0;
        for (FirnServer replica : all) {
            sum += replica.metric(metric, label);
        }
        return sum;
    }

    @Override
    public void close() throws IOException, InterruptedException {
        warehouse.close();
        for (FirnServer replica : all) {
            replica.close();
        }
    }
}
