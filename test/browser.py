"""Drives the console in headless Chromium."""
import contextlib
import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import ElementClickInterceptedException, StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait
from web_site import PASSWORD

MARKUP = "<img src=x onerror=alert(1)>"


class Console:
    def __init__(self, browser, web):
        self.browser, self.web, self.home = browser, web, web.home

    def until(self, condition):
        passing = [ElementClickInterceptedException, StaleElementReferenceException]
        return WebDriverWait(self.browser, 60, 0.1, passing).until(lambda _: condition())

    def find(self, xpath):
        return self.until(lambda: self.browser.find_element(By.XPATH, xpath))

    def press(self, label, within=""):
        path = f'{within}//*[self::button or self::a][normalize-space()="{label}"]'
        self.until(lambda: self.browser.find_element(By.XPATH, path).click() or True)

    def text(self):
        return self.browser.execute_script("return document.body.innerText")

    def sees(self, *texts):
        try:
            self.until(lambda: all(text in self.text() for text in texts))
        except Exception as error:
            raise AssertionError(f"{texts} never came, but:\n{self.text()}") from error

    def visit(self, page):
        self.browser.get(f"{self.web.url}#/{page}")

    def log_in(self, name, password=PASSWORD):
        """By the keyboard alone."""
        self.browser.delete_all_cookies()
        self.browser.get(self.web.url)
        self.sees("Log in")
        self.browser.switch_to.active_element.send_keys(name, Keys.TAB, password, Keys.ENTER)


@contextlib.contextmanager
def chromium(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "disable-dev-shm-usage", "window-size=1280,900",
                 f"user-data-dir={folder}", *(["no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver
