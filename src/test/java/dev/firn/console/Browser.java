package dev.firn.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.ServerProcess;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.awaitility.core.ConditionFactory;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;

/** Headless Chromium from PATH. With both programs named, Selenium downloads and reports nothing. */
final class Browser implements AutoCloseable {
    private static final Duration LIMIT = Duration.ofSeconds(60);
    private static final String CLICK = """
            const target = document.querySelector(arguments[0]);
            const modal = document.querySelector('dialog');
            const ready = target?.checkVisibility() && !target.disabled && !target.ariaDisabled
                && (!modal || modal.contains(target));
            if (ready) {
              target.focus();
              target.click();
            }
            return ready === true;""";

    private static final String FOCUSED = """
            const focused = document.activeElement;
            const box = focused.getBoundingClientRect();
            return focused !== document.body && focused.textContent.includes(arguments[0])
                && focused.contains(document.elementFromPoint(box.left + 10, box.top + box.height / 2));""";

    private final ChromeDriver driver;

    Browser() {
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--hide-scrollbars",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        driver = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options);
        screen(1280, 1100, "light");
    }

    void open(URI page) {
        driver.get("about:blank");
        driver.get(page.toString());
    }

    void screen(int width, int height, String colorScheme) {
        driver.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
        driver.executeCdpCommand(
                "Emulation.setEmulatedMedia",
                Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", colorScheme))));
    }

    WebElement find(String selector) {
        return patiently(selector).until(() -> driver.findElement(By.cssSelector(selector)), WebElement::isDisplayed);
    }

    /** Clicks once a user could. A script does it in one step, as the pointer would miss what moves while parts load. */
    void click(String selector) {
        patiently(selector).until(() -> Boolean.TRUE.equals(driver.executeScript(CLICK, selector)));
    }

    void select(String selector, String value) {
        find("%s [value='%s']".formatted(selector, value)).click();
    }

    void back() {
        driver.navigate().back();
    }

    String text(String selector) {
        return patiently(selector).until(() -> find(selector).getText(), Objects::nonNull);
    }

    String value(String selector) {
        return find(selector).getDomProperty("value");
    }

    WebElement focused() {
        return driver.switchTo().activeElement();
    }

    void awaitText(String selector, String... parts) {
        patiently(selector)
                .untilAsserted(() -> assertThat(
                                driver.findElement(By.cssSelector(selector)).getText())
                        .contains(parts));
    }

    void awaitTrue(String expression) {
        patiently(expression).until(() -> Boolean.TRUE.equals(evaluate(expression)));
    }

    /** Waits until the focus is on something that holds this text, and that is on the screen. */
    void awaitFocusOn(String text) {
        patiently("focus on " + text).until(() -> Boolean.TRUE.equals(driver.executeScript(FOCUSED, text)));
    }

    Object evaluate(String expression) {
        return driver.executeScript("return " + expression);
    }

    /** Script errors, failed requests and policy violations since the last call. */
    List<String> complaints() {
        return driver.manage().logs().get("browser").getAll().stream()
                .map(LogEntry::getMessage)
                .toList();
    }

    /** Saves what is on the screen under target/screenshots. */
    void photograph(String name) throws IOException {
        Path directory = Files.createDirectories(Path.of("target", "screenshots"));
        Files.write(directory.resolve(name + ".png"), driver.getScreenshotAs(OutputType.BYTES));
    }

    @Override
    public void close() {
        driver.quit();
    }

    private static ConditionFactory patiently(String what) {
        return await(what)
                .atMost(LIMIT)
                .pollDelay(Duration.ZERO)
                .pollInSameThread()
                .ignoreExceptions();
    }

    private static File onPath(String program) {
        return new File(ServerProcess.run("which", program).strip());
    }
}
