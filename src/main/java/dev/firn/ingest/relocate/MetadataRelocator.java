package dev.firn.ingest.relocate;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.table.catalog.DirectoryMove;
import dev.firn.table.commit.StateProperties;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.util.JsonUtil;

/** Relocates metadata.json files token by token, so that all but their paths stays exactly as it was. */
final class MetadataRelocator {
    private static final Pattern FILE_NAME = Pattern.compile("\\.metadata\\.json(\\.gz)?$");
    private static final Pattern PATH_FIELD = Pattern.compile("location|manifest-list|manifests|metadata-file"
            + "|statistics-path|write\\.(data|metadata|object-storage|folder-storage)\\.path");

    private MetadataRelocator() {}

    /** Does nothing to a file of another kind. */
    static void relocate(Path file, DirectoryMove move, FileReplacer files) throws IOException {
        String name = file.getFileName().toString();
        if (FILE_NAME.matcher(name).find()) {
            boolean isZipped = TableMetadataParser.Codec.fromFileName(name) == TableMetadataParser.Codec.GZIP;
            files.replaceStream(
                    file,
                    (in, out) -> isZipped
                            ? copy(new GZIPInputStream(in), new GZIPOutputStream(out), move)
                            : copy(in, out, move));
        }
    }

    private static boolean copy(InputStream in, OutputStream out, DirectoryMove move) throws IOException {
        boolean changed = false;
        try (JsonGenerator copy = JsonUtil.factory().createGenerator(out);
                JsonParser json = JsonUtil.factory().createParser(in)) {
            for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
                if (token == JsonToken.VALUE_STRING) {
                    JsonStreamContext parent = json.getParsingContext();
                    String field = (parent.inArray() ? parent.getParent() : parent).getCurrentName();
                    String moved = moved(String.valueOf(field), json.getText(), move);
                    changed |= !moved.equals(json.getText());
                    copy.writeString(moved);
                } else {
                    copy.copyCurrentEventExact(json);
                }
            }
        } catch (CharConversionException e) {
            throw new FileReplacer.DamagedException("it is not text");
        }
        return changed;
    }

    private static String moved(String field, String value, DirectoryMove move) throws IOException {
        if (PATH_FIELD.matcher(field).matches()) {
            return move.apply(value);
        }
        if (!field.startsWith(FirnTableProperties.STATE_PREFIX) || !value.contains(StateProperties.SIDE_FILE_PREFIX)) {
            return value;
        }
        JsonNode list = JsonUtil.mapper().readTree(value);
        for (JsonNode entry : list) {
            if (entry instanceof ObjectNode sideFile && sideFile.has("path")) {
                sideFile.put("path", move.apply(sideFile.get("path").asText()));
            }
        }
        return list.toString();
    }
}
