"""The `arclab` commands in the README and the docs run, in the order of their page."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# These need the reader's own cluster or model, or are forms. CI runs `verify` in full.
NOT_RUN = re.compile(r"HOST|my-pretrained|\[TASK|verify")

SHORTER = {"solve": ("--steps", 2), "compare": ("--steps", 1, "--smallest", 1, "--seeds", 1)}
SHORTER["inspect"] = SHORTER["solve"]


def commands(page):
    lines = re.findall(r"^(?: {4}|\.venv/bin/)arclab ([^#>\n]+)", page.read_text("utf-8"), re.M)
    return [shlex.split(line) for line in lines if not NOT_RUN.search(line)]


PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))] if commands(page)]


def test_the_commands_are_found():
    assert {"README", "solving", "qwen", "tutorial"} <= {page.stem for page in PAGES}


def case(page):
    """With no card, Triton's interpreter would take over half an hour on one example."""
    needs_gpu = any({"triton", "cuda"} & set(command) for command in commands(page))
    return pytest.param(page, id=page.stem, marks=[pytest.mark.gpu] if needs_gpu else [])


@pytest.mark.parametrize("page", [case(page) for page in PAGES])
def test_a_page_runs(page, arclab, manual_files):
    manual_files()
    Path("results").symlink_to(ROOT / "results")
    for command in commands(page):
        has_steps = command[0] == "compare" or re.search("--method (?!search|ensemble)", shlex.join(command))
        done = arclab(*command, *(SHORTER.get(command[0], ()) if has_steps else ()))
        assert done.status == 0, done.err
