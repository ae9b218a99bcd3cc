package dev.firn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import org.springframework.util.FileSystemUtils;

/** A new RabbitMQ node on loopback, from Debian's place for it or else from PATH. */
public final class RabbitServer implements AutoCloseable {
    private static final Path DEBIAN = Path.of("/usr/lib/rabbitmq/bin/rabbitmq-server");

    private final int port = ServerProcess.freePort();
    private final Path log = ServerProcess.temporaryLog();
    private final Path home = Files.createTempDirectory("firn-rabbitmq-");
    private final Map<String, String> environment = new HashMap<>();
    private final ServerProcess epmd;
    private ServerProcess node;
    private Connection connection;
    private Channel channel;

    /** Starts the node. */
    public RabbitServer() throws IOException {
        String epmdPort = String.valueOf(ServerProcess.freePort());
        environment.put("HOME", home.toString());
        environment.put("ERL_EPMD_PORT", epmdPort);
        environment.put("ERL_EPMD_ADDRESS", "127.0.0.1");
        environment.put("RABBITMQ_NODENAME", "firn@localhost");
        environment.put("RABBITMQ_NODE_IP_ADDRESS", "127.0.0.1");
        environment.put("RABBITMQ_NODE_PORT", String.valueOf(port));
        environment.put("RABBITMQ_DIST_PORT", String.valueOf(ServerProcess.freePort()));
        environment.put("RABBITMQ_MNESIA_BASE", home.toString());
        environment.put("RABBITMQ_LOG_BASE", home.toString());
        environment.put("RABBITMQ_ENABLED_PLUGINS_FILE", home.resolve("plugins").toString());
        environment.put("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "-kernel inet_dist_use_interface {127,0,0,1}");
        epmd = new ServerProcess(List.of("epmd", "-address", "127.0.0.1", "-port", epmdPort), environment, log);
        start();
    }

    public int port() {
        return port;
    }

    /** The settings that point Firn at this node. */
    public List<String> settings() {
        return List.of("spring.rabbitmq.host=127.0.0.1", "spring.rabbitmq.port=" + port);
    }

    /** Starts the node again after {@link #crash}, and waits until it takes connections. */
    public void start() {
        String program = Files.isExecutable(DEBIAN) ? DEBIAN.toString() : "rabbitmq-server";
        node = new ServerProcess(List.of(program), environment, log);
        node.awaitReady(() -> {
            connection = connect();
            channel = connection.createChannel();
            channel.confirmSelect();
            return true;
        });
    }

    /** Opens a connection of the caller's own. */
    public Connection connect() throws IOException, TimeoutException {
        ConnectionFactory factory = new ConnectionFactory();
        factory.setHost("127.0.0.1");
        factory.setPort(port);
        factory.setAutomaticRecoveryEnabled(false);
        factory.setChannelRpcTimeout(30_000);
        return factory.newConnection();
    }

    /** Kills the node, with no word to its clients. */
    public void crash() {
        node.close();
        connection.abort();
    }

    public Channel channel() {
        return channel;
    }

    /** Declares a durable queue of the type {@code classic} or {@code quorum}. */
    public void declare(String queue, String type) throws IOException {
        channel.queueDeclare(queue, true, false, false, Map.of("x-queue-type", type));
    }

    /** Publishes a persistent message. The id may be null. */
    public void publish(String queue, String id, String body) throws IOException {
        publish(queue, new AMQP.BasicProperties.Builder().messageId(id), body.getBytes(UTF_8));
    }

    public void publish(String queue, AMQP.BasicProperties.Builder properties, byte[] body) throws IOException {
        channel.basicPublish("", queue, properties.deliveryMode(2).build(), body);
    }

    /** Publishes {@code {"id": n}} with the message id n for each n of the range, and waits until all are stored. */
    public void publishIds(String queue, long from, long to)
            throws IOException, InterruptedException, TimeoutException {
        for (long id = from; id < to; id++) {
            publish(queue, String.valueOf(id), "{\"id\":" + id + "}");
        }
        channel.waitForConfirmsOrDie(60_000);
    }

    /** How many messages wait in a queue, apart from those that a consumer holds. */
    public long ready(String queue) throws IOException {
        return channel.messageCount(queue);
    }

    @Override
    public void close() {
        crash();
        epmd.close();
        FileSystemUtils.deleteRecursively(home.toFile());
    }
}
