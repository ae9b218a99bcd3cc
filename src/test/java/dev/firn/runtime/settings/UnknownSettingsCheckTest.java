package dev.firn.runtime.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.RunningFirn;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

class UnknownSettingsCheckTest {
    @ConfigurationProperties("firn")
    record General(boolean autoCreate, Map<String, String> properties, Map<String, Route> byName) {}

    @ConfigurationProperties("firn.kafka")
    record Kafka(List<Route> routes, Duration checkInterval) {}

    record Route(List<String> topics, String groupId) {}

    @ParameterizedTest
    @CsvSource(textBlock = """
            firn.auto-creat,                   firn.auto-create
            firn.auto.create,                  firn.auto-create
            firn.auto-create.enabled,          firn.auto-create
            firn.kafka.routes[3].topic,        firn.kafka.routes[3].topics
            firn.kafka.routes[3].topic[1],     firn.kafka.routes[3].topics[1]
            firn.kafka.routes.group-id,        firn.kafka.routes[0].group-id
            firn.propertis.s3.endpoint,        firn.properties.s3.endpoint
            firn.by-name.orders.grup-id,       firn.by-name.orders.group-id
            firn.by-name[a.b].grup-id,         firn.by-name[a.b].group-id
            FIRN_AUTOCREAT,                    FIRN_AUTOCREATE
            FIRN_KAFKA_ROUTES_1_GRUOPID,       FIRN_KAFKA_ROUTES_1_GROUPID
            FIRN_BYNAME_ORDERS_GROUP_ID,       FIRN_BYNAME_ORDERS_GROUPID
            """)
    void misspeltSettingNamesTheNearest(String given, String meant) {
        assertThat(mistakes(given))
                .containsExactly("Cannot use the unknown setting %s: the nearest is %s".formatted(given, meant));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "firn.auto-create",
                "firn.autoCreate",
                "firn.auto_create",
                "firn.kafka.routes",
                "firn.kafka.routes[12].topics",
                "firn.kafka.routes.0.group-id",
                "firn.kafka.routes[0].topics[2]",
                "firn.properties.header.X-Any_Thing",
                "firn.properties[a/b.c]",
                "firn.by-name[web.*].topics[0]",
                "server.prot",
                "FIRN_AUTOCREATE",
                "FIRN_AUTO_CREATE",
                "FIRN_KAFKA_ROUTES_0_GROUP_ID",
                "FIRN_KAFKA_ROUTES_0_TOPICS_1",
                "FIRN_PROPERTIES_S3_ACCESS_KEY_ID",
                "FIRN_TOKEN",
                "FIRN_PORT",
                "FIRN_KEY",
                "FIRN_KAFKA_PASSWORD",
                "FIRN_KAFKA_SERVICE_HOST",
                "FIRN_KAFKA_PORT_9092_TCP_ADDR",
                "FIRN",
                "_"
            })
    void realSettingsAndOthersNamesPass(String given) {
        assertThat(mistakes(given)).isEmpty();
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void misspeltSettingStopsTheStartAndShowsNoValue(@TempDir Path directory, CapturedOutput log) {
        assertThatThrownBy(() -> new RunningFirn(
                        directory,
                        "firn.auto-creat=false",
                        "firn.catalog.properties.s3.endpoint=http://127.0.0.1:1",
                        "firn.auth.tokens[0].tokn=misplaced-secret",
                        "firn.auth.tokens[0].tables[0]=*",
                        "firn.auth.tokens[0].scopes=read"))
                .hasMessage("""
                        Cannot use the unknown setting firn.auth.tokens[0].tokn: the nearest is firn.auth.tokens[0].token
                        Cannot use the unknown setting firn.auto-creat: the nearest is firn.auto-create""");

        assertThat(log).doesNotContain("misplaced-secret");
    }

    private static Set<String> mistakes(String key) {
        Map<String, Object> values = Map.of(key, "secret");
        PropertySource<?> source = key.contains(".")
                ? new MapPropertySource("file", values)
                : new SystemEnvironmentPropertySource("systemEnvironment", values);
        return UnknownSettingsCheck.mistakes(List.of(General.class, Kafka.class), List.of(source));
    }
}
