package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.security.auth.login.AppConfigurationEntry;
import javax.security.sasl.Sasl;
import javax.security.sasl.SaslClient;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.config.SaslConfigs;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The settings in docs/guides/kafka.md, up to the signed request that a broker would get. Nothing is connected to. */
class MskIamTest {
    private static final Map<String, Object> DOCUMENTED = Map.of(
            "security.protocol", "SASL_SSL",
            "sasl.mechanism", "AWS_MSK_IAM",
            "sasl.jaas.config", "software.amazon.msk.auth.iam.IAMLoginModule required;",
            "sasl.client.callback.handler.class", "software.amazon.msk.auth.iam.IAMClientCallbackHandler");
    private static final Map<String, String> CREDENTIALS =
            Map.of("aws.accessKeyId", "test", "aws.secretAccessKey", "test");

    @BeforeEach
    void setCredentials() {
        CREDENTIALS.forEach(System::setProperty);
    }

    @AfterEach
    void clearCredentials() {
        CREDENTIALS.keySet().forEach(System::clearProperty);
    }

    @Test
    void clientSignsItsConnection() throws Exception {
        KafkaSettings settings = new Binder(new MapConfigurationPropertySource(
                        Map.of("kafka.routes[0].topics", "a", "kafka.routes[0].table", "b.c")))
                .bind("kafka", KafkaSettings.class)
                .get();
        ConsumerConfig config =
                new ConsumerConfig(new HashMap<>(ConsumerConfigs.of(withServer(), settings, 0, () -> "catalog")));
        List<AppConfigurationEntry> jaas =
                JaasContext.loadClientContext(config.values()).configurationEntries();
        // As the client's login does.
        Class.forName(jaas.get(0).getLoginModuleName());
        String mechanism = config.getString(SaslConfigs.SASL_MECHANISM);
        AuthenticateCallbackHandler handler = config.getConfiguredInstance(
                SaslConfigs.SASL_CLIENT_CALLBACK_HANDLER_CLASS, AuthenticateCallbackHandler.class);
        handler.configure(config.values(), mechanism, jaas);

        SaslClient client = Sasl.createSaslClient(
                new String[] {mechanism},
                null,
                "kafka",
                "b-1.test.c1.kafka.eu-west-1.amazonaws.com",
                Map.of(),
                handler);
        JsonNode request = JsonMapper.shared().readTree(client.evaluateChallenge(new byte[0]));
        handler.close();

        assertThat(request.get("action").asString()).isEqualTo("kafka-cluster:Connect");
        assertThat(request.get("x-amz-credential").asString()).endsWith("/eu-west-1/kafka-cluster/aws4_request");
        assertThat(request.get("x-amz-signature").asString()).matches("[0-9a-f]{64}");
    }

    private static Map<String, Object> withServer() {
        Map<String, Object> all = new HashMap<>(DOCUMENTED);
        all.put("bootstrap.servers", "127.0.0.1:9098");
        return all;
    }
}
