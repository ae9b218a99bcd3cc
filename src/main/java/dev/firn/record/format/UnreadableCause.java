package dev.firn.record.format;

/**
 * Why a message is {@link InputFormat#UNREADABLE}, for the causes that code acts on. The reason that people read is the
 * payload's context, and nothing parses that.
 */
public sealed interface UnreadableCause {
    /** The message does not start with a schema id, so no later attempt can read it. */
    record NoSchemaId() implements UnreadableCause {}

    /** The schema registry gave no usable schema for the message's id. A replay asks again, under this subject. */
    record MissingSchema(String subject) implements UnreadableCause {}

    /** The bytes were too many for a dead letter, and lie in the file of this name in the table's folder for payloads. */
    record InFile(String name) implements UnreadableCause {}
}
