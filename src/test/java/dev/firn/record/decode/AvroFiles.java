package dev.firn.record.decode;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.apache.avro.Schema;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;

/** Container files made by Avro's own writer. In schemas and records, single quotes stand for double ones. */
final class AvroFiles {
    private AvroFiles() {}

    static String recordOf(String fields) {
        return ("{'type': 'record', 'name': 'Row', 'fields': [" + fields + "]}").replace('\'', '"');
    }

    static String field(String name, String type) {
        return "{'name': '" + name + "', 'type': " + type + "}";
    }

    /** Records are in Avro's JSON encoding, or are bytes that are already encoded. Each gets a block of its own. */
    static Payload container(String schemaText, String codec, Object... records) {
        Schema schema = new Schema.Parser().parse(schemaText);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataFileWriter<Object> writer = new DataFileWriter<>(new GenericDatumWriter<>(schema))) {
            writer.setCodec(CodecFactory.fromString(codec)).create(schema, bytes, new byte[16]);
            for (Object record : records) {
                if (record instanceof byte[] encoded) {
                    writer.appendEncoded(ByteBuffer.wrap(encoded));
                } else {
                    String json = record.toString().replace('\'', '"');
                    writer.append(new GenericDatumReader<>(schema)
                            .read(null, DecoderFactory.get().jsonDecoder(schema, json)));
                }
                writer.sync();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Payload.of(InputFormat.AVRO, bytes.toByteArray());
    }
}
