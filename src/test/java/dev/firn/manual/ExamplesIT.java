package dev.firn.manual;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.manual.Page.Example;
import dev.firn.testing.KafkaBroker;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.RabbitServer;
import dev.firn.testing.RunningFirn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the examples of the tutorial and the guides with real curl and Python. The pages share one Firn, as a reader's would. */
class ExamplesIT {
    // The first five have their own tests below. MirrorIT and MySqlMirrorIT run the Debezium recipe, and the console
    // is not scripted.
    private static final Set<String> TESTED_APART =
            Set.of("files.md", "kafka.md", "rabbitmq.md", "postgres.md", "webhooks.md", "debezium.md", "console.md");
    private static final Pattern MESSAGE = Pattern.compile("Send `([^`]+)` to the (?:topic|queue) `(\\w+)`");

    private static RunningFirn firn;

    @BeforeAll
    static void start(@TempDir Path data) {
        firn = new RunningFirn(data, "firn.rest-catalog.writable=true", "firn.transform.hash-key=for-the-examples");
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    static Stream<Page> pages() throws IOException {
        return Stream.concat(
                        Stream.of(Page.read(Path.of("docs/start/tutorial.md"))), Page.under("docs/guides").stream())
                .filter(page -> !TESTED_APART.contains(page.file().getFileName().toString()));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("pages")
    void examplesGiveWhatThePageShows(Page page) {
        assertThat(page.examples()).as("examples with a result").anyMatch(example -> example.output() != null);

        page.examples().forEach(new Terminal(firn)::run);
    }

    @Test
    void kafkaMessageBecomesARow(@TempDir Path folder) throws IOException {
        Page page = guide("kafka.md");
        Message message = Message.of(page);
        KafkaBroker kafka = KafkaBroker.shared();
        kafka.create(message.destination(), 1);
        kafka.send(Stream.of(KafkaBroker.record(message.destination(), 0, message.body())));

        runRoute(page, folder, List.of("spring.kafka.bootstrap-servers=" + kafka.address()));
    }

    @Test
    void rabbitMessageBecomesARow(@TempDir Path folder) throws IOException {
        Page page = guide("rabbitmq.md");
        Message message = Message.of(page);
        try (RabbitServer rabbit = new RabbitServer()) {
            rabbit.declare(message.destination(), "classic");
            rabbit.publish(message.destination(), "1", message.body());
            List<String> connection = new ArrayList<>(rabbit.settings());
            connection.addAll(List.of("spring.rabbitmq.username=guest", "RABBITMQ_PASSWORD=guest"));

            runRoute(page, folder, connection);
        }
    }

    @Test
    void postgresRowIsMirrored(@TempDir Path folder) throws IOException, SQLException {
        try (PostgresServer server = new PostgresServer(PostgresServer.Release.NEWEST, "wal_level=logical");
                Connection source = server.connect();
                Statement statement = source.createStatement()) {
            statement.execute("CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)");
            Page page = guide("postgres.md");
            String text = page.text()
                    .replace("jdbc:postgresql://db/shop", server.uri())
                    .replace("username: firn", "username: " + PostgresServer.USER);

            runRoute(new Page(page.file(), text), folder, List.of("DB_PASSWORD=" + PostgresServer.PASSWORD));
        }
    }

    @Test
    void signedWebhookIsAccepted(@TempDir Path folder) throws IOException {
        Page page = guide("webhooks.md");

        runRoute(
                new Page(page.file(), page.text().replace("${GITHUB_SECRET}", "a-secret-for-the-examples")),
                folder,
                List.of());
    }

    /** Starts a Firn with the page's first settings, in which these replace the broker's, and waits for the row that the page shows. */
    private static void runRoute(Page page, Path folder, List<String> connection) throws IOException {
        Path yaml = Files.writeString(folder.resolve("application.yaml"), page.firstBlock("yaml"));
        String[] settings = Stream.concat(connection.stream(), Stream.of("spring.config.additional-location=" + yaml))
                .toArray(String[]::new);
        Example query = page.examples().get(0);
        assertThat(query.output()).isNotNull();
        try (RunningFirn reader = new RunningFirn(folder.resolve("data"), settings)) {
            await().atMost(Duration.ofSeconds(60))
                    .pollInterval(Duration.ofMillis(500))
                    .untilAsserted(() -> new Terminal(reader).run(query));
        }
    }

    private static Page guide(String name) {
        return Page.read(Path.of("docs/guides", name));
    }

    /** What a page tells its reader to send to a topic or queue. */
    private record Message(String body, String destination) {
        static Message of(Page page) {
            MatchResult sentence =
                    MESSAGE.matcher(page.text()).results().findFirst().orElseThrow();
            return new Message(sentence.group(1), sentence.group(2));
        }
    }
}
