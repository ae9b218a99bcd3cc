package dev.firn.model.schema;

import com.fasterxml.jackson.annotation.JsonProperty;

/** What a declaration does if several rows have the same key. */
public enum OnDuplicates {
    /** A new key is refused. */
    @JsonProperty("refuse")
    REFUSE,
    /** All but the newest row of each key are deleted. */
    @JsonProperty("keep-newest")
    KEEP_NEWEST
}
