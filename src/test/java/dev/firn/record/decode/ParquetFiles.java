package dev.firn.record.decode;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.LocalOutputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;

/** Parquet files as parquet-java writes them, without field ids. */
final class ParquetFiles {
    private ParquetFiles() {}

    /** A file of these fields, which are in Parquet's schema language. */
    @SafeVarargs
    static Payload of(String fields, Consumer<Group>... rows) {
        return of(fields, CompressionCodecName.UNCOMPRESSED, List.of(rows));
    }

    static Payload of(String fields, CompressionCodecName codec, List<Consumer<Group>> rows) {
        MessageType schema = MessageTypeParser.parseMessageType("message m {" + fields + "}");
        try {
            Path path = Files.createTempDirectory("parquet").resolve("file");
            try (ParquetWriter<Group> writer = ExampleParquetWriter.builder(new LocalOutputFile(path))
                    .withConf(new PlainParquetConfiguration())
                    .withType(schema)
                    .withCompressionCodec(codec)
                    .withPageWriteChecksumEnabled(false)
                    .build()) {
                for (Consumer<Group> filler : rows) {
                    Group row = new SimpleGroup(schema);
                    filler.accept(row);
                    writer.write(row);
                }
            }
            byte[] bytes = Files.readAllBytes(path);
            Files.delete(path);
            Files.delete(path.getParent());
            return Payload.of(InputFormat.PARQUET, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
