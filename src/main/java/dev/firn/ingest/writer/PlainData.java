package dev.firn.ingest.writer;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.json.JsonMapper;

/** Writes records of plain data for another replica, each with the name of its class, and reads them back. */
final class PlainData {
    private PlainData() {}

    static void write(Object value, DataOutput out) throws IOException {
        out.writeUTF(value.getClass().getName());
        StagedStreams.writeBytes(JsonMapper.shared().writeValueAsBytes(value), out);
    }

    static void writeAll(List<?> values, DataOutput out) throws IOException {
        out.writeInt(values.size());
        for (Object value : values) {
            write(value, out);
        }
    }

    /** Only a subclass of {@code kind} is ever initialized. */
    static <T> T read(Class<T> kind, DataInput in) throws IOException {
        String name = in.readUTF();
        try {
            return JsonMapper.shared()
                    .readValue(
                            StagedStreams.readBytes(in),
                            Class.forName(name, false, kind.getClassLoader()).asSubclass(kind));
        } catch (ClassNotFoundException e) {
            throw new IOException("Cannot read a %s, which another release of Firn has written".formatted(name), e);
        }
    }

    static <T> List<T> readAll(Class<T> kind, DataInput in) throws IOException {
        List<T> values = new ArrayList<>();
        for (int count = in.readInt(); count > 0; count--) {
            values.add(read(kind, in));
        }
        return values;
    }
}
