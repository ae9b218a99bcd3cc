package dev.firn.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.health.contributor.Status;

class RouteSettingsTest extends RouteFixture {
    @Override
    protected List<String> commonSettings() {
        return List.of();
    }

    @Test
    void withoutRoutesNothingIsWrong() {
        assertThat(start().health().getStatus()).isEqualTo(Status.UP);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            K0.table=a.b                                          | routes[].topics: give either
            K0.topics=t K0.topic-pattern=t.* K0.table=a.b         | routes[].topics: give either
            K0.topics=t.* K0.table=a.b                            | use topic-pattern
            K0.topics=t                                           | routes[].table, which is missing
            K0.topics=t K0.table={topic}                          | write it as namespace.table
            K0.topics=t K0.table=a.b__dead_letters                | is reserved
            K0.topic-pattern=(t).* K0.table=a.{2}                 | groups that topic-pattern has
            K0.topics=t K0.table=a.b K0.format=avro               | set firn.kafka.schema-registry.url
            K0.topics=t K0.table=a.t K1.topic-pattern=.* K1.table=a.{topic} | takes topic t to a.t already
            K0.topics=t K0.table=a.b K0.group-id=g K1.topics=t K1.table=a.c K1.group-id=g | each need their own
            K0.topics=t K0.table=a.b spring.kafka.consumer.properties.fetch.max.bytes=lots | fetch.max.bytes
            firn.kafka.check-interval=0                           | firn.kafka.check-interval
            REGISTRY.url=registry:8081                            | starts with http://
            REGISTRY.url=http://me:secret@127.0.0.1               | move its credentials
            REGISTRY.url=http://127.0.0.1 REGISTRY.username=me    | give it with a password
            K0.topics=t K0.table=a.b K0.route-by=a..b             | routes[].route-by 'a..b'
            K0.topics=t K0.table=a.b K0.route-by=k K1.topics=t K1.table=a.b_c | name their tables apart
            A0.queue=q A0.table=a.b A0.route-by=.                 | routes[].route-by '.'
            K0.topics=t K0.table=a.b K0.op=insert                 | Invalid op 'insert'
            A0.queue=q A0.table=a.b A0.envelope=canal             | Invalid envelope 'canal'
            K0.topics=t K0.table=a.b K0.route-by=k K0.envelope=debezium | route-by beside an envelope
            K0.topics=t K0.table=a.b K0.format=protobuf K0.envelope=debezium | envelope beside format protobuf
            A0.table=a.b                                          | routes[].queue, which is missing
            A0.queue=q A0.table=orders                            | write it as namespace.table
            A0.queue=q A0.table=a.b A0.prefetch=0                 | prefetch 0
            A0.queue=q A0.table=a.b A1.queue=q A1.table=a.c       | two read queue q
            """)
    void badSettingStopsTheStartAndIsNamed(String settings, String message) {
        String[] expanded = settings.replaceAll("K(\\d)", "firn.kafka.routes[$1]")
                .replaceAll("A(\\d)", "firn.amqp.routes[$1]")
                .replace("REGISTRY", "firn.kafka.schema-registry")
                .split(" ");

        assertThatThrownBy(() -> start(expanded)).rootCause().hasMessageContaining(message);
    }
}
