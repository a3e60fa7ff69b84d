import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_options_page_is_current():
    page = runpy.run_path(ROOT / "docs/make_options.py")["page"]()
    assert (ROOT / "docs/options.md").read_text("utf-8") == page


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
