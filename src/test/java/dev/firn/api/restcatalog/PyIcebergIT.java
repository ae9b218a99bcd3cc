package dev.firn.api.restcatalog;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.Python;
import dev.firn.testing.RunningFirn;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PyIcebergIT {
    private static final String TOKEN = "token-0123456789abcdef";
    private static final String READ = """
            import json, sys
            from pyiceberg.catalog.rest import RestCatalog
            from pyiceberg.catalog.sql import SqlCatalog
            rest = RestCatalog("firn", uri=sys.argv[1], token=sys.argv[2])
            rows = [
                sorted(catalog.load_table("web.clicks").scan(row_filter="id > 1").to_arrow().to_pylist(), key=str)
                for catalog in (rest, SqlCatalog("firn", uri="sqlite:///" + sys.argv[3]))
            ]
            assert rows[0] == rows[1], rows
            print(json.dumps([rest.list_tables("web"), rest.table_exists("web.absent"), rows[0]]))
            """;

    private static final String WRITE = """
            import json, sys
            import pyarrow as pa
            from pyiceberg.catalog.rest import RestCatalog
            from pyiceberg.exceptions import BadRequestError, CommitFailedException

            def refused(error, change):
                try:
                    change()
                except error:
                    return True
                return False

            catalog, rows = RestCatalog("firn", uri=sys.argv[1], token=sys.argv[2]), pa.table({"id": [7]})
            ids = lambda name: sorted(catalog.load_table(name).scan().to_arrow()["id"].to_pylist())
            stale = catalog.load_table("web.users")
            catalog.load_table("web.users").delete("id = 1")
            assert refused(CommitFailedException, stale.manage_snapshots().create_branch(stale.current_snapshot().snapshot_id, "main").commit)

            catalog.create_namespace("mart")
            with catalog.create_table_transaction("mart.staged", rows.schema) as creation:
                creation.append(rows)
                with creation.update_schema() as schema:
                    schema.union_by_name(pa.schema([("note", pa.string())]))
            catalog.rename_table("mart.staged", "mart.copy")
            copied = ids("mart.copy")
            assert refused(BadRequestError, lambda: catalog.load_table("mart.copy").transaction().set_properties({"write.data.path": "/elsewhere"}).commit_transaction())
            catalog.purge_table("mart.copy")
            catalog.drop_namespace("mart")
            print(json.dumps([ids("web.users"), copied, catalog.list_namespaces()]))
            """;

    private static final String READ_KEYED = """
            import json, sys
            from pyiceberg.catalog.rest import RestCatalog
            table = RestCatalog("firn", uri=sys.argv[1]).load_table(sys.argv[2])
            rows = lambda **filter: sorted((row["id"], row["n"]) for row in table.scan(**filter).to_arrow().to_pylist())
            print(json.dumps([rows(), rows(row_filter="id = 3"), table.scan().to_arrow_batch_reader().read_all().num_rows]))
            """;

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void pyIcebergReadsATableThatGotItsKeyAfterItHadRows(int version, @TempDir Path directory) {
        try (RunningFirn firn = new RunningFirn(directory)) {
            String table = "/v1/tables/web.stock";
            json(firn.send("PUT", table, "{\"properties\": {\"format-version\": \"%d\"}}".formatted(version)), 201);
            json(firn.send("POST", table + "/records", "[" + stock(1, 10) + "," + stock(2, 20) + "]"), 200);
            json(firn.send("POST", table + "/records", stock(3, 30)), 200);
            json(firn.send("PUT", table, "{\"key\": [\"id\", \"shop.code\"]}"), 200);
            json(firn.send("POST", table + "/records", "[" + stock(2, 21) + "," + stock(4, 40) + "]"), 200);

            assertThat(Python.run(READ_KEYED, firn.uri("/iceberg").toString(), "web.stock"))
                    .isEqualTo("[[[1, 10], [2, 21], [3, 30], [4, 40]], [[3, 30]], 4]");
        }
    }

    private static String stock(int id, int n) {
        return "{\"id\": %d, \"shop\": {\"code\": \"a\"}, \"n\": %d}".formatted(id, n);
    }

    @Test
    void pyIcebergWritesThroughTheRestCatalog(@TempDir Path directory) {
        try (RunningFirn firn = new RunningFirn(
                directory,
                "firn.rest-catalog.writable=true",
                "firn.auth.tokens[0].token=" + TOKEN,
                "firn.auth.tokens[0].tables=web.*,mart.*",
                "firn.auth.tokens[0].scopes=read,write,admin")) {
            firn.send(
                    "POST",
                    "/v1/tables/web.users/records",
                    "[{\"id\": 1}, {\"id\": 2}]",
                    "Authorization",
                    "Bearer " + TOKEN);

            assertThat(Python.run(WRITE, firn.uri("/iceberg").toString(), TOKEN))
                    .isEqualTo("[[2], [7], [[\"web\"]]]");
            assertThat(directory.resolve("warehouse/mart")).isEmptyDirectory();
        }
    }

    @Test
    void pyIcebergReadsThroughTheRestCatalogAndFromTheEmbeddedOne(@TempDir Path directory) {
        try (FirnProcess firn = new FirnProcess(
                        directory,
                        "firn.auth.tokens[0].token=" + TOKEN,
                        "firn.auth.tokens[0].tables=web.*",
                        "firn.auth.tokens[0].scopes=read,write")
                .start()) {
            firn.post(
                    "web.clicks",
                    "{\"id\": 1}\n{\"id\": 2, \"geo\": {\"tags\": [\"a\"]}}",
                    "Authorization",
                    "Bearer " + TOKEN);

            assertThat(Python.run(
                            READ,
                            firn.uri("/iceberg").toString(),
                            TOKEN,
                            directory.resolve("catalog.db").toString()))
                    .isEqualTo("[[[\"web\", \"clicks\"]], false, [{\"id\": 2, \"geo\": {\"tags\": [\"a\"]}}]]");
        }
    }
}
