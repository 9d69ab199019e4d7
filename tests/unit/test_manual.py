"""The README and the pages of docs/."""

import re

import pytest

from tests.support.paths import ROOT

MANUAL = sorted(ROOT.glob("docs/*.md"))


def links(page):
    """Each as the file and the heading that it leads to."""
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, heading


def headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, heading in links(page):
        assert path.exists()
        assert not heading or heading in headings(path)


def test_readme_leads_to_every_page():
    assert set(MANUAL) <= {path for path, _ in links(ROOT / "README.md")}
