package dev.firn.restcatalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.Python;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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
