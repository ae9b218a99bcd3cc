package dev.firn.record.format.protobuf;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.AnyProto;
import com.google.protobuf.ApiProto;
import com.google.protobuf.DescriptorProtos;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.DescriptorValidationException;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DurationProto;
import com.google.protobuf.EmptyProto;
import com.google.protobuf.FieldMaskProto;
import com.google.protobuf.SourceContextProto;
import com.google.protobuf.StructProto;
import com.google.protobuf.TimestampProto;
import com.google.protobuf.TypeProto;
import com.google.protobuf.WrappersProto;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.ClassPathResource;

/** The files that the schema registry lets a schema import without a reference. */
final class BuiltInFiles {
    private static final Map<String, FileDescriptor> FILES = load();

    private BuiltInFiles() {}

    static @Nullable FileDescriptor named(String name) {
        return FILES.get(name);
    }

    private static Map<String, FileDescriptor> load() {
        Map<String, FileDescriptor> files = new HashMap<>();
        Stream.of(
                        AnyProto.getDescriptor(),
                        ApiProto.getDescriptor(),
                        DescriptorProtos.getDescriptor(),
                        DurationProto.getDescriptor(),
                        EmptyProto.getDescriptor(),
                        FieldMaskProto.getDescriptor(),
                        SourceContextProto.getDescriptor(),
                        StructProto.getDescriptor(),
                        TimestampProto.getDescriptor(),
                        TypeProto.getDescriptor(),
                        WrappersProto.getDescriptor())
                .forEach(file -> files.put(file.getName(), file));
        try {
            String[] sections = new ClassPathResource("protobuf/built-in.txt")
                    .getContentAsString(UTF_8)
                    .split("\n# ", -1);
            for (String section : List.of(sections).subList(1, sections.length)) {
                String[] nameAndText = section.split("\\R", 2);
                FileDescriptorProto file =
                        ProtoFileConverter.convert(nameAndText[0], "syntax = \"proto3\";" + nameAndText[1]);
                FileDescriptor[] imports =
                        file.getDependencyList().stream().map(files::get).toArray(FileDescriptor[]::new);
                files.put(file.getName(), FileDescriptor.buildFrom(file, imports));
            }
        } catch (IOException | DescriptorValidationException e) {
            throw new IllegalStateException("Cannot load the built-in Protobuf files", e);
        }
        return Map.copyOf(files);
    }
}
