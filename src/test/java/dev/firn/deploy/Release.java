package dev.firn.deploy;

import dev.firn.testing.ServerProcess;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The objects that Helm renders for a release named firn in the namespace data. */
record Release(List<JsonNode> objects) {
    static final Path CHART = Path.of("helm/firn");
    static final String STATELESS = "--values=" + CHART.resolve("examples/postgresql-s3-kafka.yaml");

    static Release render(String... options) {
        Stream<String> helm = Stream.of("helm", "template", "firn", CHART.toString(), "--namespace=data");
        String yaml = ServerProcess.run(Stream.concat(helm, Stream.of(options)).toArray(String[]::new));
        List<JsonNode> objects = new ArrayList<>();
        new Yaml()
                .loadAll(yaml)
                .forEach(object -> objects.add(JsonMapper.shared().valueToTree(object)));
        return new Release(objects);
    }

    List<String> kinds() {
        return objects.stream().map(object -> object.path("kind").asString()).toList();
    }

    Optional<JsonNode> find(String kind, String name) {
        return objects.stream()
                .filter(object -> object.path("kind").asString().equals(kind))
                .filter(object -> object.at("/metadata/name").asString().equals(name))
                .findFirst();
    }

    /** A part of the first object of this kind, by its JSON pointer. */
    JsonNode at(String kind, String pointer) {
        return objects.get(kinds().indexOf(kind)).requiredAt(pointer);
    }

    JsonNode pod() {
        return at("Deployment", "/spec/template/spec");
    }
}
