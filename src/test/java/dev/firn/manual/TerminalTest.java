package dev.firn.manual;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.json.JsonMapper;

/** A page may shorten a reply, but not change it. */
class TerminalTest {
    private static final String REPLY = """
            {"accepted": 1, "next": null, "errors": [{"record": 2, "reason": "Cannot store 1.5"}]}""";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            true  | {"accepted": 1, "next": null}
            true  | {"errors": [{"reason": "Cannot …"}]}
            false | {"errors": [{"reason": "Cannot"}]}
            false | {"errors": []}
            false | {"accepted": 2}
            false | {"accepted": "1"}
            false | {"absent": null}
            """)
    void comparesWhatThePageShows(boolean matches, String shown) {
        JsonMapper json = JsonMapper.shared();

        assertThat(Terminal.shows(json.readTree(shown), json.readTree(REPLY))).isEqualTo(matches);
    }
}
