package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.TwoReplicas;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class NameMappingsTest extends TwoReplicas {
    @BeforeEach
    void mapTheFirstColumns() {
        one.append(TABLE, "{\"id\": 1, \"geo\": {\"lat\": 1.5}}");
        setMapping(NameMappingParser.toJson(MappingUtil.create(schema())));
    }

    @Test
    void inferredColumnsAreMappedAtEveryDepth() {
        one.append(TABLE, "{\"price\": 3, \"geo\": {\"lon\": 2.5}, \"items\": [{\"sku\": \"a\"}]}");

        assertThat(mapping().asMappedFields())
                .isEqualTo(MappingUtil.create(schema()).asMappedFields());
        assertThat(mapping().find("items", "element", "sku")).isNotNull();
    }

    @Test
    void convertedColumnTakesTheNamesOfTheOneThatItReplaces() {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"key\", \"renamedFrom\": \"id\"}]}");
        one.declare(TABLE, "{\"columns\": [{\"name\": \"key\", \"type\": \"string\", \"convert\": true}]}");

        assertThat(one.conversions.finishIfSmall(NAME)).isTrue();

        assertThat(mapping().find(schema().findField("key").fieldId()).names()).containsExactlyInAnyOrder("id", "key");
    }

    @Test
    void namesOfRenamedAndDroppedColumnsGoToNoOtherField() {
        Schema imported = schema();
        one.append(TABLE, "{\"other\": 1}");
        one.declare(TABLE, """
                {"columns": [{"name": "key", "renamedFrom": "id"}, {"name": "geo.lon", "type": "double"},
                 {"name": "geo.lat", "drop": true}]}""");

        one.append(TABLE, "{\"geo\": {\"lat\": \"north\"}}");
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"renamedFrom\": \"other\"}]}");
        one.append(TABLE, id(2));

        assertThat(mapping().find("id").id()).isEqualTo(imported.findField("id").fieldId());
        assertThat(mapping().find("geo", "lat").id())
                .isEqualTo(imported.findField("geo.lat").fieldId());
    }

    @Test
    void nextCommitMapsAColumnThatWasLeftOutAndKeepsTheOwnersChoices() {
        int geo = schema().findField("geo").fieldId();
        setMapping("[{\"field-id\": %d, \"names\": [\"id\"]}]".formatted(geo));

        one.append(TABLE, id(2));

        assertThat(mapping().find(geo).names()).containsExactlyInAnyOrder("id", "geo");
        assertThat(mapping().find("geo", "lat").id())
                .isEqualTo(schema().findField("geo.lat").fieldId());
    }

    @Test
    void invalidMappingStopsNoWrite() {
        setMapping("not json");

        assertThat(one.append(TABLE, "{\"price\": 3}").accepted()).isOne();
    }

    private Schema schema() {
        return store.table(TABLE).schema();
    }

    private void setMapping(String json) {
        store.table(TABLE)
                .updateProperties()
                .set(TableProperties.DEFAULT_NAME_MAPPING, json)
                .commit();
    }

    private NameMapping mapping() {
        return NameMappingParser.fromJson(store.table(TABLE).properties().get(TableProperties.DEFAULT_NAME_MAPPING));
    }
}
