"""A real browser for tests of the HTML pages. Import the fixtures into a test module:

    from browser import browser, chromium  # noqa: F401

    def test_page(browser):  # noqa: F811
        browser.open("page.html")
        assert browser.find("h1").text == "Title"

A test fails if the page logged an error, as it does for an exception or a blocked request.
"""
import os
import shutil
from pathlib import Path

import pytest

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--disable-dev-shm-usage",
         "--no-first-run", "--disable-background-networking", "--disable-component-update",
         "--disable-sync", "--window-size=1280,900"]


class Browser:
    """`driver` is Selenium's, for whatever the helpers do not cover."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get(Path(path).resolve().as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def find_all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def errors(self):
        """What the console has reported since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    service = pytest.importorskip("selenium.webdriver.chrome.service")
    program, driver_program = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver_program:
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root with its sandbox
    driver = webdriver.Chrome(service=service.Service(driver_program), options=options)
    yield driver
    driver.quit()


@pytest.fixture
def browser(chromium):
    page = Browser(chromium)
    page.errors()
    yield page
    assert page.errors() == []
