package dev.firn.record.format.protobuf;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.squareup.wire.Syntax;
import com.squareup.wire.schema.Field;
import com.squareup.wire.schema.Location;
import com.squareup.wire.schema.ProtoType;
import com.squareup.wire.schema.internal.parser.EnumElement;
import com.squareup.wire.schema.internal.parser.FieldElement;
import com.squareup.wire.schema.internal.parser.MessageElement;
import com.squareup.wire.schema.internal.parser.OneOfElement;
import com.squareup.wire.schema.internal.parser.ProtoFileElement;
import com.squareup.wire.schema.internal.parser.ProtoParser;
import com.squareup.wire.schema.internal.parser.TypeElement;
import dev.firn.runtime.text.Excerpts;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Turns the text of a .proto file, as Wire parses it, into a descriptor of what decoding needs: messages and enums,
 * without options, extensions or services. protobuf-java then resolves the names in it.
 */
final class ProtoFileConverter {
    // Each field's descriptor holds its full name, so a long type or package name would be repeated for every field.
    private static final int MAX_NAME_CHARS = 500;
    private static final Comparator<FieldElement> AS_WRITTEN = Comparator.<FieldElement>comparingInt(
                    field -> field.getLocation().getLine())
            .thenComparingInt(field -> field.getLocation().getColumn());

    private final boolean proto3;

    private ProtoFileConverter(boolean proto3) {
        this.proto3 = proto3;
    }

    /** Throws whatever runtime exception the parser has for text that is not valid. */
    static FileDescriptorProto convert(String name, String text) {
        ProtoFileElement parsed = ProtoParser.Companion.parse(Location.get(name), text);
        ProtoFileConverter converter = new ProtoFileConverter(parsed.getSyntax() == Syntax.PROTO_3);
        FileDescriptorProto.Builder file = FileDescriptorProto.newBuilder()
                .setName(name)
                .setSyntax(converter.proto3 ? "proto3" : "proto2")
                .setPackage(Objects.requireNonNullElse(parsed.getPackageName(), ""));
        for (String publicImport : parsed.getPublicImports()) {
            file.addPublicDependency(file.getDependencyCount()).addDependency(publicImport);
        }
        file.addAllDependency(parsed.getImports()).addAllDependency(parsed.getWeakImports());
        converter.addTypes(parsed.getTypes(), file.getPackage().length(), file::addMessageType, file::addEnumType);
        if (file.getPackage().length() > MAX_NAME_CHARS) {
            throw nameTooLong(file.getPackage());
        }
        return file.build();
    }

    private void addTypes(
            List<TypeElement> types,
            int scopeChars,
            Consumer<DescriptorProto> messages,
            Consumer<EnumDescriptorProto> enums) {
        for (TypeElement type : types) {
            int nameChars = scopeChars + 1 + type.getName().length();
            if (nameChars > MAX_NAME_CHARS) {
                throw nameTooLong(type.getName());
            }
            if (type instanceof MessageElement message) {
                messages.accept(message(message, nameChars));
            } else {
                EnumDescriptorProto.Builder values =
                        EnumDescriptorProto.newBuilder().setName(type.getName());
                ((EnumElement) type)
                        .getConstants()
                        .forEach(value -> values.addValueBuilder()
                                .setName(value.getName())
                                .setNumber(value.getTag()));
                enums.accept(values.build());
            }
        }
    }

    private DescriptorProto message(MessageElement element, int nameChars) {
        if (!element.getGroups().isEmpty()
                || element.getOneOfs().stream()
                        .anyMatch(oneof -> !oneof.getGroups().isEmpty())) {
            throw new IllegalArgumentException(element.getName() + " has a group, which Firn does not read");
        }
        DescriptorProto.Builder message = DescriptorProto.newBuilder().setName(element.getName());
        // The registry writes the maps of a schema that came as a descriptor in this long form.
        if (element.getOptions().stream()
                .anyMatch(option -> option.getName().equals("map_entry") && "true".equals(option.getValue()))) {
            message.getOptionsBuilder().setMapEntry(true);
        }
        // Add the nested types before the entry types made for maps, because the registry's message indexes skip those.
        addTypes(element.getNestedTypes(), nameChars, message::addNestedType, message::addEnumType);

        Map<FieldElement, Integer> oneofs = new TreeMap<>(AS_WRITTEN);
        element.getFields().forEach(field -> oneofs.put(field, -1));
        for (OneOfElement oneof : element.getOneOfs()) {
            oneof.getFields().forEach(field -> oneofs.put(field, message.getOneofDeclCount()));
            message.addOneofDeclBuilder().setName(oneof.getName());
        }
        oneofs.forEach((field, oneof) -> addField(field, oneof, message));
        return message.build();
    }

    private void addField(FieldElement element, int oneof, DescriptorProto.Builder message) {
        ProtoType type = ProtoType.get(element.getType());
        FieldDescriptorProto.Builder field;
        if (type.isMap()) {
            DescriptorProto.Builder entry = message.addNestedTypeBuilder()
                    .setName("_Entry" + element.getTag())
                    .addField(field("key", 1, Objects.requireNonNull(type.getKeyType())))
                    .addField(field("value", 2, Objects.requireNonNull(type.getValueType())));
            entry.getOptionsBuilder().setMapEntry(true);
            field = field(element.getName(), element.getTag(), ProtoType.get(entry.getName()));
        } else {
            field = field(element.getName(), element.getTag(), type);
        }
        if (type.isMap() || element.getLabel() == Field.Label.REPEATED) {
            field.setLabel(FieldDescriptorProto.Label.LABEL_REPEATED);
        } else if (element.getLabel() == Field.Label.REQUIRED) {
            field.setLabel(FieldDescriptorProto.Label.LABEL_REQUIRED);
        } else if (oneof >= 0) {
            field.setOneofIndex(oneof);
        } else if (proto3 && element.getLabel() == Field.Label.OPTIONAL) {
            field.setProto3Optional(true).setOneofIndex(message.getOneofDeclCount());
            message.addOneofDeclBuilder().setName("_optional" + element.getTag());
        }
        message.addField(field);
    }

    private static FieldDescriptorProto.Builder field(String name, int number, ProtoType type) {
        FieldDescriptorProto.Builder field = FieldDescriptorProto.newBuilder()
                .setName(name)
                .setNumber(number)
                .setLabel(FieldDescriptorProto.Label.LABEL_OPTIONAL);
        return type.isScalar()
                ? field.setType(FieldDescriptorProto.Type.valueOf(
                        "TYPE_" + type.toString().toUpperCase(Locale.ROOT)))
                : field.setTypeName(type.toString());
    }

    private static IllegalArgumentException nameTooLong(String name) {
        return new IllegalArgumentException(
                "the full name of " + Excerpts.of(name) + " has more than " + MAX_NAME_CHARS + " characters");
    }
}
