"""Every Python example in the README and the docs runs by itself, and every link leads somewhere."""

import re
import runpy
from pathlib import Path

import pytest

from pipelines.report.sections import anchor_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))
]


def test_the_examples_are_found():
    assert len(EXAMPLES) > 10


# Lightning's advice to a script that uses its defaults.
@pytest.mark.filterwarnings("ignore::UserWarning:lightning")
@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path, monkeypatch, manual_files):
    monkeypatch.chdir(tmp_path)
    manual_files()
    script = tmp_path / "example.py"
    script.write_text(code, "utf-8")
    runpy.run_path(str(script), run_name="__main__")


def anchors(page):
    return [anchor_of(heading) for heading in re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "results" / "report.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
