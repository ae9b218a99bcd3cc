package dev.firn.source.kafka;

import java.lang.reflect.Field;
import java.util.Objects;
import org.springframework.util.ReflectionUtils;

/** Reaches the private fields of Kafka's client, which has no setting or interface that limits the memory for a message. */
final class ClientFields {
    private ClientFields() {}

    /** Follows a path of fields, none of which is null. */
    static Object read(Object owner, String... path) {
        Object value = owner;
        for (String name : path) {
            value = Objects.requireNonNull(ReflectionUtils.getField(find(value.getClass(), name), value));
        }
        return value;
    }

    static void write(Object owner, String name, Object value) {
        ReflectionUtils.setField(find(owner.getClass(), name), owner, value);
    }

    static Field find(Class<?> type, String name) {
        Field field = ReflectionUtils.findField(type, name);
        if (field == null) {
            throw new IllegalStateException(
                    "Cannot limit the size of messages, as %s has no field %s: use the Kafka client that Firn comes with"
                            .formatted(type.getName(), name));
        }
        ReflectionUtils.makeAccessible(field);
        return field;
    }
}
