"""Debian's Chromium, without a window."""

import contextlib
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.needs import skip_unless_ci


@contextlib.contextmanager
def chromium():
    programs = shutil.which("chromium"), shutil.which("chromedriver")
    if not all(programs):
        skip_unless_ci("the browser tests need chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(argument)
    options.add_argument("--window-size=1360,1000")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as browser:
        yield browser


DESKTOP, PHONE = 1360, 375
_ROWS = """
const panel = document.getElementById(arguments[0]);
const text = (cell) => (cell.querySelector("summary") ?? cell).textContent.trim();
const labels = [...panel.querySelectorAll("th button")].map(text);
const rows = [...panel.querySelectorAll(`${arguments[1]} tr`)].filter((row) => row.checkVisibility());
return rows.map((row) => Object.fromEntries([...row.cells].map((cell, at) => [labels[at], text(cell)])));
"""


class ReportPage:
    """report.html as a reader uses it. A table is named by its key, and is that of one cluster."""

    def __init__(self, browser, path, width=DESKTOP, cluster="c1", address=""):
        self.browser, self.cluster = browser, cluster
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width == PHONE}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get("about:blank")
        browser.get(path.as_uri() + address)
        self.wait()

    def wait(self):
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: self.find("#search").is_displayed())

    def wait_for_search(self, query):
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: f"\u201c{query}\u201d" in self.text("#outcome"))

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def shown(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter((one) => one.checkVisibility())"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return " ".join(element.text for element in self.shown(selector))

    def press(self, element):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def rows(self, key, part="tbody"):
        return self.browser.execute_script(_ROWS, f"{self.cluster}-{key}", part)

    def column(self, key, label):
        return [row[label] for row in self.rows(key)]

    def sort(self, key, label):
        self.press(self.browser.find_element(By.XPATH, f"//*[@id='{self.cluster}-{key}']//button[.='{label}']"))

    def search(self, query):
        """Returns what the page says of the outcome."""
        self.find("#search").send_keys(Keys.CONTROL, "a", Keys.NULL, query or Keys.DELETE)
        return self.text("#outcome span")
