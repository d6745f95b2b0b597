"""Other profiles: the checkout's stages with some params changed, in a git repository of their own."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pipelines import checkout
from pipelines.checkout import ROOT
from pipelines.study import PARAMS, Study, check, read_yaml

PROFILES = Path(__file__).resolve().parent
MODEL = "results/qwen_pretrain/model"
_FILES = (
    ".dvcignore",
    "CMakeLists.txt",
    "results/experiments/README.md",
    "tests/reference/published_training.json",
)


def overridden(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The checkout's params, with the value at each dotted key replaced."""
    values = read_yaml(ROOT / PARAMS)
    for key, value in overrides.items():
        *blocks, name = key.split(".")
        reduce(lambda within, block: within.setdefault(block, {}), blocks, values)[name] = value
    return values


def prepare(folder: Path, overrides: Mapping[str, Any]) -> Study:
    """Makes `folder` a DVC project, and commits there a copy of the checkout's code with these params.

    An experiment is a commit, so links to the code wouldn't do.
    """
    study = check(values := overridden(overrides))
    if (folder / ".git").exists():
        commit(folder, "Keep what was changed here")
    else:
        _create_repository(folder)
    for link in filter(Path.is_symlink, [*folder.glob("*"), *folder.glob("runs/*")]):
        link.unlink()  # so that nothing is written through one into the checkout
    for name in ("pipelines", "packages"):
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(ROOT / name, folder / name)
    for name in _FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, folder / name)
    YAML().dump(values, folder / PARAMS)
    # A profile's model may take gigabytes, so it goes in DVC's cache. The costs are the full profile's.
    stages = (ROOT / "dvc.yaml").read_text("utf-8").replace(f"{MODEL}: *kept", f"{MODEL}: {{persist: true}}")
    if study.wrong_token.model == MODEL:
        stages = re.sub(r"( +- )results/digests/wrong_token.*\n", rf"\g<0>\1{MODEL}\n", stages)
    (folder / "dvc.yaml").write_text(re.sub(r" +meta: .*\n", "", stages), "utf-8")
    (folder / ".gitignore").write_text(f"{(ROOT / '.gitignore').read_text()}/{MODEL}\n")
    # The copy is committed even if the checkout's packages are edited, so the checkout chooses the store.
    (folder / "runs").mkdir(exist_ok=True)
    for name, store in (("store", ROOT / checkout.store()), ("stores", ROOT / "runs/stores")):
        store.mkdir(parents=True, exist_ok=True)
        (folder / "runs" / name).symlink_to(store, target_is_directory=True)
    version = subprocess.run(
        ["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True
    )
    commit(folder, f"Take the checkout's code {version.stdout}")
    return study


def commit(folder: Path, message: str) -> None:
    _git(folder, "add", "--all")
    if _git(folder, "status", "--porcelain"):
        _git(folder, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", message)


def _create_repository(folder: Path) -> None:
    (folder / ".dvc").mkdir(parents=True, exist_ok=True)
    (folder / ".dvc/config.local").unlink(missing_ok=True)  # it may say that there is no git here
    for name in (".dvc/config", ".dvc/.gitignore"):
        shutil.copyfile(ROOT / name, folder / name)
    _git(folder, "init", "--quiet", "--initial-branch=main")
    _git(folder, "config", "user.name", "arclab")
    _git(folder, "config", "user.email", "arclab@localhost")


def _git(folder: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=folder, check=True, stdout=subprocess.PIPE).stdout
