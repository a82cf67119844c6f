"""The manual is true: its generated page is current, and its links lead somewhere."""

import re
from pathlib import Path

from docs.make_configuration import PAGE, page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]


def test_the_configuration_page_is_current():
    assert PAGE.read_text() == page(), "run: python docs/make_configuration.py"


def test_every_link_leads_to_a_file_and_heading():
    broken = []
    for source in PAGES:
        for path, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((?!http)(.+?)\)", source.read_text())
        ):
            target = source.parent / path if path else source
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{source.name}: {path}#{anchor}")
    assert not broken
