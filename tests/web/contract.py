"""What every page must do. With SCREENSHOTS=FOLDER, its pictures and printouts are kept."""

import os
import re
from base64 import b64decode
from collections import Counter
from io import BytesIO
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image

from tests.servers import wait_until

PLOTS = ".plot, .chart"
MARGIN = 14 / 25.4 * 72  # points
# What must be on paper as well. Controls need not, and the live page's ages move on meanwhile.
PRINTED = "h1, h2, h3, main > p, .verdict, th, td, figcaption, .legendtext, .legend span"

_CONTRAST = """{
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const luminance = (colour) => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((part) => (part / 255) ** 2.2);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const grounds = [];
    for (let up = node; up; up = up.parentElement) grounds.unshift(getComputedStyle(up).backgroundColor);
    const ratio = ["white", ...grounds].map(luminance).at(-1) / luminance(getComputedStyle(node).color);
    return Math.max(ratio, 1 / ratio);
}"""


def check_page(browser, url):
    """Leaves the page open, on a light desktop."""
    browser.open(url, 390, 664, "dark")
    _fits(browser, 390)
    _has_scheme(browser, dark=True)
    _lets_a_finger_scroll(browser)
    _prints(browser, landscape=True)  # from a dark phone
    browser.emulate(1440, 900, "light")
    _fits(browser, 1440)
    _has_scheme(browser, dark=False)
    _prints(browser, landscape=False)
    _fits(browser, 1440)
    assert browser.complaints() == []


def _fits(browser, width):
    """Every plot is drawn as wide as its place, and nothing makes the page wider than the screen."""

    def misfits():
        spare = browser.each(".plot", "node.clientWidth - (node.querySelector('svg')?.clientWidth ?? 0)")
        too_wide = browser.script("return document.documentElement.scrollWidth") - width
        return [each for each in (*spare, max(too_wide, 0)) if abs(each) > 1]

    wait_until(lambda: not misfits(), explain=misfits)


def _has_scheme(browser, dark):
    texts = ":is(h1, h2, h3, p, li, th, figcaption, small, b, .pass, .fail, tr:first-child td)"
    assert min(browser.each(texts, _CONTRAST)) >= 4.5
    browser.script("document.querySelector(arguments[0])?.scrollIntoView({block: 'center'})", PLOTS)
    picture = b64decode(browser.driver.execute_cdp_cmd("Page.captureScreenshot", {})["data"])
    _keep(browser, f"{'dark' if dark else 'light'}.png", picture)
    grey = Image.open(BytesIO(picture)).convert("L")
    assert (np.median(grey) < 60) if dark else (np.median(grey) > 200)
    for box in browser.each(PLOTS, "node.getBoundingClientRect()")[:1]:
        plot = np.array(grey.crop([box["left"], max(box["top"], 0), box["right"], box["bottom"]]), float)
        assert (np.median(plot) < 128) == dark and np.abs(plot - np.median(plot)).max() > 110


def _lets_a_finger_scroll(browser):
    def touch(kind, *fingers):
        browser.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    for box in browser.each(PLOTS, "node.getBoundingClientRect()")[:1]:
        before = browser.script("return scrollY")
        x, y = box["left"] + 0.7 * box["width"], np.clip(box["top"] + box["height"] / 2, 200, 450)
        touch("touchStart", {"x": x, "y": y})
        for moved in (30, 60, 90):
            touch("touchMove", {"x": x, "y": y + (moved if before > 50 else -moved)})
        touch("touchCancel")
        wait_until(lambda before=before: abs(browser.script("return scrollY") - before) > 30, patience=10)


def _prints(browser, landscape):
    """On A4: dark on white, every word, no blank sheet, nothing in the margins, and no shrunken text."""
    paper = {"landscape": landscape, "paperWidth": 8.27, "paperHeight": 11.69, "printBackground": True}
    words = browser.texts(PRINTED)
    document = b64decode(browser.driver.execute_cdp_cmd("Page.printToPDF", paper)["data"])
    _keep(browser, f"{'landscape' if landscape else 'portrait'}.pdf", document)
    printed = ""
    for sheet in pypdfium2.PdfDocument(document):
        text, grey = sheet.get_textpage(), sheet.render(grayscale=True).to_numpy()
        printed += text.get_text_range()
        assert text.count_chars() and np.median(grey) > 230
        boxes = np.array([text.get_rect(index) for index in range(text.count_rects())])
        assert boxes[:, 0].min() >= MARGIN - 2 and boxes[:, 2].max() <= sheet.get_width() - MARGIN + 2
        # A browser shrinks a page that is too wide, and a CSS pixel is 0.75 points when it does not.
        scales = [abs(part.get_matrix().a) for part in sheet.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT])]
        assert max(scales) > 0.74
    assert not Counter(re.sub(r"\W", "", "".join(words))) - Counter(printed)


def _keep(browser, name, content):
    if folder := os.environ.get("SCREENSHOTS"):
        (Path(folder) / f"{browser.driver.title.split()[0]}-{name}").write_bytes(content)
