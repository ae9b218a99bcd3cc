package dev.firn.console;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

/** From a dead letter's reason to a stored row. */
class MendIT extends SharedConsole {
    @Test
    void reasonLeadsToTheConversionThatItAdvises() throws IOException {
        post("{\"id\": 1}");
        post("{\"id\": \"anon-7\"}");
        openTable();
        browser.awaitText(".figures", "Status\ndead letters");

        browser.click("#letters [aria-label='Convert id to string']");
        assertThat(browser.value("dialog [name=type]")).isEqualTo("string");
        browser.click("#confirm");

        browser.awaitText("#letters", "Converted id to string", "Stored 1 row; 0 still bad", "None.");
        browser.awaitText("#rows", "anon-7");
        browser.awaitText(".figures", "Status\nok");
    }

    @Test
    void reasonsLeadToOtherDeclarations() {
        declare("""
                {"columns": [{"name": "id", "type": "long", "required": true}, {"name": "n", "type": "long"}],
                 "properties": {"firn.schema.evolution": "reject"}}""");
        post("{\"n\": 1}\n{\"id\": 2, \"page\": \"/new\"}\n{\"id\": 3, \"n\": \"many\"}");
        openTable();

        mend("Make id optional", "Stored 1 row; 2 still bad");
        mend("Allow new columns", "Stored 1 row; 1 still bad");
        mend("Turn on adapt", "Stored 1 row; 0 still bad");

        browser.awaitText("#rows", "/new", "many");
    }

    @Test
    void conversionSaysHowManyValuesWillNotFitBeforeItIsDone() throws IOException {
        post("{\"city\": \"Oslo\"}\n{\"city\": \"Lima\"}\n{\"city\": \"7\"}");
        openTable();

        convertCityToLong();
        browser.photograph("misfits");
        browser.focused().sendKeys(Keys.ESCAPE);
        browser.awaitText("#columns", "Left city as it is");
        assertThat(describe().get("columns").findValuesAsString("type")).containsExactly("string");

        convertCityToLong();
        browser.click("#confirm");
        browser.awaitText("#columns", "Converted city to long", "the check found 2");
    }

    @Test
    void letterShowsItsOperationAndAReplayThatLosesSaysSo() {
        declare("""
                {"columns": [{"name": "id", "type": "long"}, {"name": "n", "type": "long"}], "key": ["id"]}""");
        post("{\"id\": 1, \"n\": 1}");
        json(firn.send("POST", path() + "/records?op=patch", "{\"id\": 1, \"n\": 2.5}"), 200);
        post("{\"id\": 1, \"n\": 3}");
        openTable();
        browser.awaitText("#letters .tag", "patch");

        mend("Convert n to double", "Stored 0 rows; 0 still bad");

        browser.awaitText("#letters", "1 record lost to a newer version");
    }

    @Test
    void replayCountsWhatANewFilterDrops() {
        post("{\"id\": 1}");
        post("{\"id\": \"x\"}");
        declare("{\"properties\": {\"firn.transform.filter\": \"type(record.id) != string\"}}");
        openTable();

        browser.click("#replay");

        browser.awaitText("#letters", "Stored 0 rows; 0 still bad", "filtered out 1 record", "None.");
    }

    @Test
    void secondClickThatFollowsTheResultDoesNotUndoIt() {
        post("{\"id\": 1}");
        openTable();
        browser.awaitText("#adapt", "Turn on adapt");
        // The second click comes as soon as the page shows the result.
        browser.evaluate("""
                new MutationObserver((changes, observer) => {
                  if (document.querySelector('#columns .notice')) {
                    observer.disconnect();
                    setTimeout(() => {
                      document.getElementById('adapt').click();
                      window.clickedAgain = true;
                    }, 300);
                  }
                }).observe(document.getElementById('columns'), {childList: true, subtree: true})""");

        browser.click("#adapt");

        browser.awaitTrue("window.clickedAgain && !document.getElementById('adapt').ariaDisabled");
        assertThat(browser.text("#adapt")).isEqualTo("Turn off adapt");
        assertThat(describe().at("/properties/firn.schema.on-mismatch").asString())
                .isEqualTo("adapt");
    }

    private static void convertCityToLong() {
        browser.click("[aria-label='Convert city']");
        browser.find("dialog [name=type]").sendKeys("long", Keys.ENTER);
        browser.awaitText("dialog", "2 values in the table's 3 rows will not fit");
    }

    private static void mend(String button, String result) {
        browser.click("#letters [aria-label='%s']".formatted(button));
        browser.click("#confirm");
        browser.awaitText("#letters", result);
    }
}
