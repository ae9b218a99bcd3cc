package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.tape.Tape;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Gives the folded names of a message key's fields. It keeps the last ones, which the next key nearly always has too. */
final class KeyNames {
    private final List<byte[]> sent = new ArrayList<>();
    private Set<String> folded = Set.of();

    Set<String> of(MessageKey key) {
        Tape tape = key.tape();
        if (!areKept(tape, key.object())) {
            sent.clear();
            folded = new HashSet<>();
            for (int name = key.object() + 1; name < tape.after(key.object()); name = tape.after(name + 1)) {
                sent.add(tape.name(name).getBytes(UTF_8));
                folded.add(ColumnNames.fold(tape.name(name)));
            }
        }
        return folded;
    }

    private boolean areKept(Tape tape, int object) {
        int index = 0;
        for (int name = object + 1; name < tape.after(object); name = tape.after(name + 1)) {
            if (index == sent.size() || !Tokens.hasBytes(tape, name, sent.get(index++))) {
                return false;
            }
        }
        return index == sent.size();
    }
}
