"""Headless Chromium. With SCREENSHOTS=FOLDER, it keeps a picture of each state that it sees at each size."""

import os
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from tests.servers import wait_until
from tests.tools import tool

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage"
)


@contextmanager
def chromium():
    options = ChromeOptions()
    options.binary_location = tool("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    for flag in [*FLAGS.split(), *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")  # no internet
    with patch.dict(os.environ, no_proxy="*"):
        driver = Chrome(options, ChromeService(tool("chromedriver")))
    with driver:
        yield Browser(driver)


class Browser:
    def __init__(self, driver):
        self.driver, self.script = driver, driver.execute_script

    def open(self, url, width=1440, height=900, scheme="light"):
        self.driver.get("about:blank")
        self.complaints()
        self.emulate(width, height, scheme)
        self.driver.get(url)
        if not url.startswith("file:"):
            self.wait_for("#links", "Daemon")

    def emulate(self, width, height, scheme):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": width < 600})
        self.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "America/Lima"})
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [preference]})

    def at_each_size(self, url):
        """A desktop, and what a phone's browser leaves of its screen."""
        for size in ((1440, 900), (390, 664)):
            self.open(url, *size)
            yield size
            assert self.script("return document.documentElement.scrollWidth") <= size[0]
            assert self.complaints() == []
            if folder := os.environ.get("SCREENSHOTS"):
                self._keep_picture(Path(folder), size[0])

    def _keep_picture(self, folder, width):
        height = min(self.script("return document.documentElement.scrollHeight"), 1500)
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        options = {"clip": clip, "captureBeyondViewport": True}
        picture = b64decode(self.driver.execute_cdp_cmd("Page.captureScreenshot", options)["data"])
        (folder / f"{len(list(folder.iterdir())):02}-{width}.png").write_bytes(picture)

    def on_screen(self, selector):
        """For each match, whether all of it can be seen without scrolling."""
        return self.each(
            selector,
            """{
            const box = node.getBoundingClientRect();
            return [box.top + 2, box.bottom - 2].every(
                y => node.contains(document.elementFromPoint(box.right - 8, y)));
            }""",
        )

    def tap(self, selector):
        self.each(selector, "node.scrollIntoView({block: 'center'})")
        box = self.each(selector, "node.getBoundingClientRect()")[0]
        finger = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind, fingers in (("touchStart", [finger]), ("touchEnd", [])):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression):
        """A JavaScript expression's value for each `node` that matches."""
        return self.script(
            f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})", selector
        )

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.each(selector, "node.innerText ?? node.textContent")]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def wait_for(self, selector, words):
        wait_until(
            lambda: words in self.text(selector),
            explain=lambda: f"no {words!r} in {self.text(selector)!r}; {self.complaints()}",
        )

    def complaints(self):
        """Script errors, failed requests and refusals by the page's security policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
