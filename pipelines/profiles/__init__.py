"""Other profiles: the checkout's stages, in a scratch folder with some params changed."""

import shutil
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pipelines.checkout import ROOT
from pipelines.study import PARAMS, Study, check, read_yaml

PROFILES = Path(__file__).resolve().parent


def overridden(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The checkout's params, with the value at each dotted key replaced."""
    values = read_yaml(ROOT / PARAMS)
    for key, value in overrides.items():
        *blocks, name = key.split(".")
        reduce(lambda within, block: within.setdefault(block, {}), blocks, values)[name] = value
    return values


def prepare(folder: Path, overrides: Mapping[str, Any]) -> Study:
    """Makes `folder` a DVC project with the checkout's code and stores, and params and results of its own."""
    study = check(values := overridden(overrides))
    for name in (".dvc", "runs", "results/experiments"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    YAML().dump(values, folder / PARAMS)
    for name in ("dvc.yaml", ".dvcignore", ".dvc/config", "results/experiments/README.md"):
        shutil.copyfile(ROOT / name, folder / name)
    (folder / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
    for name in ("pipelines", "packages", "tests", "runs/store", "runs/stores"):
        (ROOT / name).mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(ROOT / name, target_is_directory=True)
    return study
