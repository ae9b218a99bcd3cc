package dev.firn.api.inspect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.api.inspect.MisfitCounter.MisfitCount;
import dev.firn.model.schema.TableDefinition;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

class MisfitCounterTest extends TwoReplicas {
    @Test
    void countIsOfLiveRowsChangesNothingAndIsWhatTheConversionThenRescues() {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}], \"key\": [\"id\"]}");
        one.append(TABLE, row(1, "x"), row(2, "y"), row(3, "7"), id(4));
        one.append(TABLE, row(1, "8"), row(5, "z"));
        String before = one.tables.get(NAME).refresh().metadataFileLocation();

        assertThat(count(convert("item.code", "long"))).isEqualTo(new MisfitCount(5, 2, true));
        assertThat(count(convert("item.code", "boolean")).misfits()).isEqualTo(4);
        assertThat(count(convert("item", "string")).misfits()).isZero();
        assertThat(one.tables.get(NAME).refresh().metadataFileLocation()).isEqualTo(before);

        one.declare(TABLE, convert("item.code", "long"));
        one.conversions.finishIfSmall(NAME);
        assertThat(one.column(TABLE, "_rescued")).filteredOn(Objects::nonNull).hasSize(2);
    }

    @Test
    void whatTheDeclarationWouldRefuseIsRefusedAndAWideningIsNot() {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}], \"key\": [\"id\"]}");

        assertThat(count(convert("id", "long"))).isEqualTo(new MisfitCount(0, 0, true));
        assertThatThrownBy(() -> count(convert("id", "string"))).hasMessageStartingWith("Cannot convert column id");
        assertThatThrownBy(() -> count(convert("absent", "string"))).hasMessageStartingWith("Invalid dry run");
        assertThatThrownBy(() -> count("{\"key\": []}")).hasMessageStartingWith("Invalid dry run");
    }

    @Test
    void propertiesThatNameOtherColumnsDoNotDisturbTheCount() {
        one.declare(TABLE, """
                {"columns": [{"name": "id", "type": "int"}, {"name": "v", "type": "long"}], "key": ["id"],
                 "properties": {"firn.upsert.version-column": "v", "firn.transform.set.v": "record.id + 1"}}""");
        one.append(TABLE, row(1, "x"), row(2, "7"));

        assertThat(count(convert("item.code", "long"))).isEqualTo(new MisfitCount(2, 1, true));
    }

    @Test
    void countStopsWhenItsTimeIsOver() {
        one.append(TABLE, row(1, "x"));
        one.append(TABLE, row(2, "y"));
        Ticker slow = new Ticker() {
            @Override
            public long nanos() {
                clock.advance(Duration.ofMinutes(1));
                return clock.nanos();
            }

            @Override
            public Instant instant() {
                return clock.instant();
            }
        };

        assertThat(count(convert("item.code", "long"), slow)).isEqualTo(new MisfitCount(1, 1, false));
    }

    private MisfitCount count(String declaration) {
        return count(declaration, clock);
    }

    private MisfitCount count(String declaration, Ticker ticker) {
        return new MisfitCounter(two.tables, two.budget, Replica.LIMITS, ticker)
                .count(NAME, JsonMapper.shared().readValue(declaration, TableDefinition.class));
    }

    private static String convert(String column, String type) {
        return "{\"columns\": [{\"name\": \"%s\", \"type\": \"%s\", \"convert\": true}]}".formatted(column, type);
    }

    private static String row(int id, String code) {
        return "{\"id\": %d, \"item\": {\"code\": \"%s\"}}".formatted(id, code);
    }
}
