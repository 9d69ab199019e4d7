"""Debian's Chromium, without a window."""

import contextlib
import shutil

from selenium import webdriver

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
