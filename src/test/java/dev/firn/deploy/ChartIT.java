package dev.firn.deploy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.ingest.declaration.TableTemplate;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.journal.JournalSettings;
import dev.firn.table.upsert.UpsertSettings;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.util.unit.DataSize;
import tools.jackson.databind.JsonNode;

class ChartIT {
    private static final String EVERYTHING = "--values=src/test/resources/helm/everything.yaml";
    private static final String ON_POSTGRESQL = "catalog.properties.uri=jdbc:postgresql://db/iceberg";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "--values=helm/firn/values.yaml",
                "--values=helm/firn/examples/postgresql-s3-kafka.yaml",
                "--values=helm/firn/examples/rest-catalog.yaml",
                "--values=helm/firn/examples/postgresql-mirror.yaml",
                EVERYTHING
            })
    void lintsAndKeepsToTheRestrictedProfile(String values) {
        ServerProcess.run("helm", "lint", "--strict", Release.CHART.toString(), values);
        JsonNode pod = Release.render(values).pod();

        assertThat(pod.path("securityContext").toString()).contains("\"runAsNonRoot\":true", "RuntimeDefault");
        assertThat(pod.at("/containers/0/securityContext").toString())
                .contains(
                        "\"allowPrivilegeEscalation\":false", "\"drop\":[\"ALL\"]", "\"readOnlyRootFilesystem\":true");
    }

    @Test
    void defaultInstallIsOnePodThatIsNeverDoubledAndKeepsItsVolume() {
        Release release = Release.render();

        assertThat(release.kinds())
                .containsOnly(
                        "Deployment",
                        "Service",
                        "ServiceAccount",
                        "ConfigMap",
                        "Secret",
                        "PersistentVolumeClaim",
                        "PodDisruptionBudget");
        assertThat(release.at("Deployment", "/spec/replicas").asInt()).isOne();
        assertThat(release.at("Deployment", "/spec/strategy/type").asString()).isEqualTo("Recreate");
        assertThat(release.at("PersistentVolumeClaim", "/metadata/annotations/helm.sh~1resource-policy")
                        .asString())
                .isEqualTo("keep");
    }

    @Test
    void statelessReplicasRollAndClaimNoVolume() {
        Release release = Release.render(Release.STATELESS, "--set=auth.existingSecret=mine");

        assertThat(release.kinds()).doesNotContain("PersistentVolumeClaim", "Secret");
        assertThat(release.at("Deployment", "/spec/strategy/type").asString()).isEqualTo("RollingUpdate");
        assertThat(release.pod().toString()).contains("\"name\":\"mine\"");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "replicaCount=2                                     | 2 replicas on the embedded catalog",
                "autoscaling.enabled=true                           | 6 replicas on the embedded catalog",
                "replicaCount=2,catalog.properties.warehouse=s3://a | 2 replicas on the embedded catalog",
                "replicaCount=2,catalog.properties.uri=jdbc:sqlite:a | 2 replicas on the embedded catalog",
                "replicaCount=2,catalog.properties.type=rest        | a volume that they do not share",
                "replicaCount=2,persistence.enabled=false,catalog.properties.warehouse=/data," + ON_POSTGRESQL
                        + " | a volume that they do not share",
                "config.firn.catalog.properties.type=rest           | use the chart's value catalog",
                "config.firn\\.commit.timeout=5m                    | commit.timeoutSeconds",
                "journal.existingSecret=db                          | set journal.url",
                "journal.url=jdbc:sqlite:a                          | /journal/url",
                "commit.interval=60                                 | /commit/interval",
                "auth.mode=jwt                                      | set auth.jwt.issuer",
                "ingress.enabled=true                               | set ingress.host",
                "replicas=3                                         | properties 'replicas' not allowed",
                "keyIndex.sizeGiB=0                                 | /keyIndex/sizeGiB",
                "keyIndex.sizeGiB=8Gi                               | /keyIndex/sizeGiB",
                "auth.tokens[0].secret=a                            | missing properties"
            })
    void mistakeIsRefusedAtRenderTime(String values, String message) {
        assertThatThrownBy(() -> Release.render("--set", values)).hasMessageContaining(message);
    }

    @Test
    void journalsValuesReachFirnAndItsPasswordComesFromASecret() {
        Release release = Release.render(
                "--set=commit.interval=0,journal.maxSize=2GB,journal.username=me,journal.existingSecret=db",
                "--set=journal.url=jdbc:postgresql://db/journal,auth.mode=none");
        Binder settings = settingsOf(release);

        assertThat(settings.bindOrCreate("firn.commit", CommitSettings.class).interval())
                .isZero();
        assertThat(settings.bindOrCreate("firn.journal", JournalSettings.class))
                .isEqualTo(new JournalSettings("jdbc:postgresql://db/journal", "me", null, DataSize.ofGigabytes(2)));
        assertThat(settings.bind("spring.config.import", String.class).get()).contains("/etc/firn/secrets/config");
        assertThat(release.pod().path("volumes").findValuesAsString("path"))
                .containsExactly("config/firn.journal.password");
    }

    @Test
    void templatesReachFirnsSettingsWhole() {
        assertThat(settingsOf(Release.render(EVERYTHING))
                        .bindOrCreate("firn", IngestSettings.class)
                        .templates())
                .containsExactly(new TableTemplate(
                        List.of("app.events_*"),
                        List.of(new TableTemplate.Column("id", "long", true, null)),
                        List.of("bucket(16, id)"),
                        List.of("id"),
                        List.of("id desc"),
                        Map.of("team/owner", "data", "write.target-file-size-bytes", "134217728")));
    }

    @ParameterizedTest
    @CsvSource({"replicaCount=1, 8", "keyIndex.sizeGiB=20, 20", "keyIndex=null, 8"})
    void keyIndexHasItsSizeAndAVolumeOfItsOwn(String values, long gibibytes) {
        Release release = Release.render("--set", values);
        UpsertSettings settings = settingsOf(release).bindOrCreate("firn.upsert", UpsertSettings.class);
        JsonNode mount =
                withField(release.pod().at("/containers/0/volumeMounts"), "mountPath", "" + settings.indexDirectory());

        assertThat(settings.indexSize().toBytes()).isEqualTo(gibibytes << 30);
        assertThat(withField(
                                release.pod().path("volumes"),
                                "name",
                                mount.path("name").asString())
                        .has("emptyDir"))
                .isTrue();
    }

    @Test
    void podsRestartOnlyWhenTheirConfigurationChanges() {
        List<JsonNode> templates = List.of("64", "64", "10").stream()
                .map(depth -> Release.render("--set=config.firn.limits.depth=" + depth))
                .map(release -> release.at("Deployment", "/spec/template"))
                .toList();

        assertThat(templates.get(0)).isEqualTo(templates.get(1)).isNotEqualTo(templates.get(2));
    }

    @Test
    void exampleScalesOnTheJournalsAgeBesideCpu() {
        JsonNode metrics = Release.render("--values=helm/firn/examples/rest-catalog.yaml")
                .at("HorizontalPodAutoscaler", "/spec/metrics");

        assertThat(metrics.findValuesAsString("name")).containsExactly("cpu", "firn_journal_age_seconds");
    }

    @Test
    void optionalPartsFitTogether() throws Exception {
        Release release = Release.render(EVERYTHING);
        JsonNode metricsLabels =
                release.find("Service", "lake-metrics").orElseThrow().at("/metadata/labels");
        JsonNode grafana = release.find("ConfigMap", "lake-grafana").orElseThrow();
        String settings = release.find("ConfigMap", "lake").orElseThrow().toString();

        assertThat(release.at("Deployment", "/spec").has("replicas")).isFalse();
        assertThat(release.at("HorizontalPodAutoscaler", "/spec/scaleTargetRef/name"))
                .isEqualTo(release.at("Deployment", "/metadata/name"));
        assertThat(release.at("Ingress", "/spec/rules/0/http/paths/0/backend/service/port/number"))
                .isEqualTo(release.find("Service", "lake").orElseThrow().at("/spec/ports/0/port"));
        assertThat(metricsLabels.properties())
                .containsAll(release.at("ServiceMonitor", "/spec/selector/matchLabels")
                        .properties());
        assertThat(release.at("NetworkPolicy", "/spec/ingress").findValuesAsString("port"))
                .containsExactly("management");
        assertThat(release.at("PrometheusRule", "/spec").findValuesAsString("runbook_url"))
                .isNotEmpty()
                .allMatch(url -> url.startsWith("https://wiki.example.com/firn#"));
        assertThat(grafana.at("/data/firn.json").asString())
                .isEqualTo(Files.readString(Release.CHART.resolve("files/dashboard.json")));
        assertThat(settings).contains("timeout: 100s", "33554432");
        assertThat(release.pod().path("terminationGracePeriodSeconds").asInt()).isGreaterThan(110);
    }

    @ParameterizedTest
    @CsvSource({
        "auth.mode=token, firn-metrics, true",
        "'auth.mode=jwt,auth.jwt.issuer=https://login.example.com', firn-metrics, true",
        "serviceMonitor.existingSecret=mine, mine, false",
        "auth.mode=none, '', false"
    })
    void serviceMonitorScrapesWithATokenThatThePodHas(String values, String secret, boolean generated) {
        Release release = Release.render("--set=serviceMonitor.enabled=true", "--set", values);
        List<String> mounted = release.pod().path("volumes").findValuesAsString("name");

        assertThat(release.at("ServiceMonitor", "/spec/endpoints/0")
                        .at("/authorization/credentials/name")
                        .asString(""))
                .isEqualTo(secret);
        assertThat(mounted.contains(secret)).isEqualTo(!secret.isEmpty());
        assertThat(release.find("Secret", "firn-metrics").isPresent()).isEqualTo(generated);
    }

    @Test
    void manualNamesEveryValue() throws Exception {
        String manual = Files.readString(Path.of("docs/operate/kubernetes.md"));

        assertThat(Files.readAllLines(Release.CHART.resolve("values.yaml")))
                .filteredOn(line -> line.matches("\\w+:.*"))
                .allSatisfy(line -> assertThat(manual).contains("`" + line.split(":")[0]));
    }

    @Test
    void podsHostNameIsItsKafkaInstanceId() {
        assertThat(settingsOf(Release.render())
                        .bind("firn.kafka.instance-id", String.class)
                        .get())
                .isEqualTo("${HOSTNAME:}");
    }

    private static Binder settingsOf(Release release) {
        String yaml = release.at("ConfigMap", "/data/application.yaml").asString();
        try {
            return new Binder(ConfigurationPropertySources.from(
                    new YamlPropertySourceLoader().load("chart", new ByteArrayResource(yaml.getBytes(UTF_8)))));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static JsonNode withField(JsonNode list, String field, String value) {
        return list.valueStream()
                .filter(item -> item.path(field).asString().equals(value))
                .findFirst()
                .orElseThrow();
    }
}
