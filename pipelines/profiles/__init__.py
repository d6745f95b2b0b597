"""Other profiles: the checkout's stages, run through DVC in a scratch folder with some params changed."""

import csv
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pipelines.params.study import PARAMS, Study, check, read_yaml
from pipelines.tables import RESULTS, table_path

PROFILES = Path(__file__).resolve().parent
ROOT = PROFILES.parents[1]


def overridden(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The checkout's params, with the value at each dotted key replaced."""
    values = read_yaml(ROOT / PARAMS)
    for key, value in overrides.items():
        *sections, name = key.split(".")
        reduce(lambda within, section: within.setdefault(section, {}), sections, values)[name] = value
    return values


def prepare(folder: Path, overrides: Mapping[str, Any], *, store: Path) -> Study:
    """Makes `folder` a DVC project with the checkout's stages and code, and params and results of its own."""
    values = overridden(overrides)
    study = check(values)
    for made in (folder / ".dvc", folder / "runs", store):
        made.mkdir(parents=True, exist_ok=True)
    YAML().dump(values, folder / PARAMS)
    for name in ("dvc.yaml", ".dvcignore", ".dvc/config"):
        shutil.copyfile(ROOT / name, folder / name)
    (folder / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
    links = {name: ROOT / name for name in ("pipelines", "packages", "tests")} | {"runs/store": store}
    for name, target in links.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(target, target_is_directory=True)
    return study


def dvc(folder: Path, *arguments: str, **options: Any) -> subprocess.CompletedProcess[Any]:
    """Runs DVC so that its stages find this interpreter as `python`."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    # DVC starts a stage in the user's own shell, whose start-up files could put another `python` first.
    environment = os.environ | {"PATH": path, "SHELL": "/bin/sh"}
    return subprocess.run([sys.executable, "-m", "dvc", *arguments], cwd=folder, env=environment, **options)


def summary(folder: Path, study: Study) -> str:
    shown = os.path.relpath(folder)
    tables = [folder / table_path("baseline/runs", part) for part in study.baseline.parts]
    runs = [row for table in tables for row in csv.DictReader(table.read_text().splitlines())]
    solved, missed = ([row["task"] for row in runs if row["solved"] == flag] for flag in ("True", "False"))
    claims = json.loads((folder / RESULTS / "claims.json").read_bytes())
    verdicts = Counter(claim["verdict"] for claim in claims.values())
    steps = study.baseline.steps
    return f"""\
Solved {len(solved)} of {len(runs)} real ARC tasks in {steps} steps: {", ".join(solved) or "none"}
Not solved: {", ".join(missed) or "none"}

  pictures  {shown}/runs/pictures/baseline/
  tables    {shown}/results/

The {len(claims)} verdicts ({", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())})
are no evidence on the claims: these were a few short runs, on tasks picked for being small and easy.
`dvc repro` runs the full study.

The report is {shown}/results/report.md"""
