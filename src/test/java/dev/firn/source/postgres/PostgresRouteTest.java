package dev.firn.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PostgresRouteTest {
    private static final String URL = "jdbc:postgresql://db/shop";

    @Test
    void tablesMatchInAnyCaseAndFirnsOwnOnlyByName() {
        PostgresRoute route = route(URL, "Public.*, audit.iceberg_tables", "{schema}.{table}");

        assertThat(route.matches("public", "Orders")).isTrue();
        assertThat(route.matches("public2", "orders")).isFalse();
        assertThat(route.matches("public", "firn_journal_entries")).isFalse();
        assertThat(route.matches("audit", "iceberg_tables")).isTrue();
    }

    @Test
    void namesInOtherScriptsStayApart() {
        PostgresRoute route = route(URL, "*", "shop_{schema}.{table}");

        assertThat(route.mirrorOf("App", "Order $1")).hasToString("shop_app.order__1");
        assertThat(route.mirrorOf("app", "заказы").requireCreatable()).isNotEqualTo(route.mirrorOf("app", "товары"));
    }

    @Test
    void defaultSlotIsTheSameOnAnotherServerAndDiffersForAnotherCatalog() {
        String slot = route(URL, "a.*", "shop.{table}").slotName(() -> "one");

        assertThat(route("jdbc:postgresql://other:1/shop?ssl=true", "b.*", "shop.{table}")
                        .slotName(() -> "one"))
                .isEqualTo(slot);
        assertThat(route(URL, "a.*", "shop.{table}").slotName(() -> "two")).isNotEqualTo(slot);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            postgres://me:secret@db/shop        | public.* | shop.{table} | url
            jdbc:postgresql://me:secret@db/shop | public.* | shop.{table} | url
            jdbc:postgresql://db?password=secret | public.* | shop.{table} | url
            jdbc:postgresql://db/shop           | orders   | shop.{table} | tables
            jdbc:postgresql://db/shop           | public.* | shop.{topic} | table""")
    void mistakeIsNamedWithoutThePassword(String url, String tables, String table, String setting) {
        assertThatThrownBy(() -> route(url, tables, table))
                .hasMessageStartingWith("Invalid firn.postgres.routes[]." + setting)
                .hasMessageNotContaining("secret");
    }

    private static PostgresRoute route(String url, String tables, String table) {
        return new PostgresRoute(url, "me", "secret", List.of(tables.split(",")), table, null, null, false);
    }
}
