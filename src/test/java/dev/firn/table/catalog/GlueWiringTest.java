package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.firn.model.table.TableName;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;

/** Glue cannot be run here. This shows only that the packaged SDK modules are enough to sign and send its requests. */
class GlueWiringTest {
    @Test
    void clientAsksItsEndpointForATableAndRefusesNamesThatGlueDoesNotTake(@TempDir Path directory) throws IOException {
        List<String> asked = new CopyOnWriteArrayList<>();
        HttpServer glue = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        glue.createContext("/", exchange -> {
            String action = exchange.getRequestHeaders().getFirst("X-Amz-Target");
            asked.add(action);
            boolean found = action.equals("AWSGlue.GetDatabase");
            byte[] body = (found ? "{\"Database\": {\"Name\": \"shop\"}}" : "{\"__type\": \"EntityNotFoundException\"}")
                    .getBytes(StandardCharsets.UTF_8);
            exchange.sendResponseHeaders(found ? 200 : 400, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        glue.start();
        Map<String, String> properties = Map.of(
                "type",
                "glue",
                "warehouse",
                directory.toString(),
                "glue.endpoint",
                "http://127.0.0.1:" + glue.getAddress().getPort(),
                "client.region",
                "us-east-1",
                "client.credentials-provider",
                FixedKeys.class.getName());
        try (TestCatalog store = new TestCatalog(directory, properties)) {
            assertThat(store.store().open(TableName.parse("shop.orders"))).isEmpty();
            assertThat(asked).containsExactly("AWSGlue.GetTable");
            assertThatThrownBy(() ->
                            store.create("shop.Order-Lines", Commits.SCHEMA, PartitionSpec.unpartitioned(), Map.of()))
                    .isInstanceOf(ValidationException.class)
                    .hasMessageContaining("Order-Lines");
            assertThatThrownBy(() ->
                            store.create("my-shop.orders", Commits.SCHEMA, PartitionSpec.unpartitioned(), Map.of()))
                    .isInstanceOf(ValidationException.class)
                    .hasMessageContaining("my-shop");
        } finally {
            glue.stop(0);
        }
    }

    /** Keeps the SDK from looking for credentials on this machine. */
    public static final class FixedKeys implements AwsCredentialsProvider {
        public static FixedKeys create() {
            return new FixedKeys();
        }

        @Override
        public AwsCredentials resolveCredentials() {
            return AwsBasicCredentials.create("id", "key");
        }
    }
}
