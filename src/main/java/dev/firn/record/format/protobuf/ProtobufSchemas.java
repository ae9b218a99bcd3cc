package dev.firn.record.format.protobuf;

import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.DescriptorValidationException;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.firn.record.format.MalformedInputException;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.text.Excerpts;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.springframework.util.StringUtils;

/**
 * Protobuf schemas as text that stands alone, which dead letters store. A file is a {@code FileDescriptorSet} in Base64:
 * what it imports, other than {@link BuiltInFiles}, and then itself. A message type is its indexes joined by dots, a
 * space, and its file.
 *
 * <p>Each method throws {@link MalformedInputException} if a schema is not valid.
 */
public final class ProtobufSchemas {
    private static final int MAX_CHARS = 1 << 20;
    private static final int MAX_CAUSE_CHARS = 300;
    private static final String OWN_NAME = "(schema)";

    private ProtobufSchemas() {}

    /** The file that has this .proto text. The texts of its imports are by name, each after those that it imports. */
    public static String file(String text, Map<String, String> imports) {
        FileDescriptorSet.Builder files = FileDescriptorSet.newBuilder();
        try {
            imports.forEach((name, imported) -> {
                if (BuiltInFiles.named(name) == null) {
                    files.addFile(ProtoFileConverter.convert(name, imported));
                }
            });
            files.addFile(ProtoFileConverter.convert(OWN_NAME, text));
        } catch (RuntimeException | StackOverflowError e) {
            // Wire's parser throws many kinds of exception, and can overflow the stack on deeply nested messages or
            // options.
            throw invalid(e);
        }
        String file = Base64.getEncoder().encodeToString(files.build().toByteArray());
        link(file);
        return file;
    }

    /** The message type that these indexes lead to, through a file's messages and those nested in them. */
    public static String messageType(String file, List<Integer> indexes) {
        String type = indexes.stream().map(String::valueOf).collect(Collectors.joining(".", "", " ")) + file;
        descriptorOf(type);
        return type;
    }

    static Descriptor descriptorOf(String messageType) {
        String[] indexesAndFile = messageType.split(" ", 2);
        FileDescriptor file = link(indexesAndFile[indexesAndFile.length - 1]);
        // The registry lets a file without types of its own stand for the one that it imports publicly.
        while (file.getMessageTypes().isEmpty() && file.getPublicDependencies().size() == 1) {
            file = file.getPublicDependencies().get(0);
        }
        List<Descriptor> candidates = file.getMessageTypes();
        Descriptor found = null;
        for (String step : indexesAndFile[0].split("\\.", -1)) {
            int index = step.matches("\\d{1,9}") ? Integer.parseInt(step) : candidates.size();
            if (index >= candidates.size() || candidates.get(index).getOptions().getMapEntry()) {
                throw new MalformedInputException("the schema has no message at the indexes "
                        + Excerpts.of(indexesAndFile[0]) + ". Check the producer's serializer");
            }
            found = candidates.get(index);
            candidates = found.getNestedTypes();
        }
        return Objects.requireNonNull(found);
    }

    private static FileDescriptor link(String file) {
        if (file.length() > MAX_CHARS) {
            throw new MalformedInputException("the schema is longer than 1 MB. Send a smaller one");
        }
        try {
            Map<String, FileDescriptor> linked = new HashMap<>();
            for (FileDescriptorProto each : FileDescriptorSet.parseFrom(
                            Base64.getDecoder().decode(file))
                    .getFileList()) {
                FileDescriptor[] imports = each.getDependencyList().stream()
                        .map(name -> imported(name, linked))
                        .toArray(FileDescriptor[]::new);
                linked.put(each.getName(), FileDescriptor.buildFrom(each, imports));
            }
            return imported(OWN_NAME, linked);
        } catch (InvalidProtocolBufferException | DescriptorValidationException | RuntimeException e) {
            throw invalid(e);
        }
    }

    private static FileDescriptor imported(String name, Map<String, FileDescriptor> linked) {
        FileDescriptor file = linked.getOrDefault(name, BuiltInFiles.named(name));
        if (file == null) {
            throw new IllegalArgumentException("It imports " + name + ", and has no reference of that name");
        }
        return file;
    }

    private static MalformedInputException invalid(Throwable cause) {
        return new MalformedInputException(
                "the schema is not valid Protobuf. " + StringUtils.truncate(Futures.describe(cause), MAX_CAUSE_CHARS));
    }
}
