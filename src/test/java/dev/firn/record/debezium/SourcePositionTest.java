package dev.firn.record.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SourcePositionTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            the log decides where times are close  | 9000:1:9:0:9     | 8000:2:1:0:1
            the time decides after a failover      | 1000:9:9:0:9     | 90000:1:1:0:1
            or else the time of the message        | -1:9:1000:0:9    | -1:1:90000:0:1
            a repeated event keeps its place       | 1000:1:90000:0:9 | 2000:2:2000:0:1
            messages of other partitions           | -1:-1:1:0:9      | -1:-1:2:1:1
            messages of one millisecond            | -1:-1:1:0:1      | -1:-1:1:0:2
            """)
    void firstPrecedesSecond(String name, String first, String second) {
        assertThat(SourcePosition.parse(first).precedes(SourcePosition.parse(second)))
                .isTrue();
        assertThat(SourcePosition.parse(second).precedes(SourcePosition.parse(first)))
                .isFalse();
        assertThat(SourcePosition.parse(first).precedes(SourcePosition.UNKNOWN)).isFalse();
        assertThat(SourcePosition.UNKNOWN.precedes(SourcePosition.parse(second)))
                .isFalse();
    }
}
