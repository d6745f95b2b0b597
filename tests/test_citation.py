"""`CITATION.cff` describes this release."""

import tomllib
from pathlib import Path

from pipelines.study import read_yaml

ROOT = Path(__file__).parents[1]


def test_the_citation_has_the_name_version_and_licence_of_the_package():
    citation = read_yaml(ROOT / "CITATION.cff")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert citation["title"] == project["name"]
    assert citation["version"] == project["version"]
    assert citation["license"] == project["license"]
