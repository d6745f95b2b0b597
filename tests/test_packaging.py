"""`arc_losses`, `arc_optim` and `arc_tasks` each install alone, and agree with the whole."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[1]
ALONE = ["arc_losses", "arc_optim", "arc_tasks"]
NEED_AN_EXTRA = {"arc_optim.checkpoints", "arc_optim.lightning", "arc_tasks.metrics"}


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


def requirements(of):
    return {
        *of["dependencies"],
        *(each for extra in of.get("optional-dependencies", {}).values() for each in extra),
    }


@pytest.mark.parametrize("package", ALONE)
def test_a_package_declares_what_it_imports_as_the_whole_does(package):
    own, whole = project(ROOT / "packages" / package), project(ROOT)
    assert all(own[key] == whole[key] for key in ("version", "license", "requires-python"))
    assert requirements(own) <= set(whole["dependencies"])

    graph = grimp.build_graph(package, include_external_packages=True, cache_dir=None)
    modules = {package, *graph.find_descendants(package)} - NEED_AN_EXTRA
    imported = {each for module in modules for each in graph.find_modules_directly_imported_by(module)}
    declared = {each.partition(">")[0].replace("pillow", "PIL") for each in own["dependencies"]}
    assert imported - modules - sys.stdlib_module_names == declared - {"arckit"}  # only its files are read
    assert not declared & {"lightning", "torchmetrics", *(["torch"] if package == "arc_tasks" else [])}


def test_the_whole_asks_for_no_name_of_ours():
    assert not [each for each in requirements(project(ROOT)) if each.startswith(("arc-", "arc_", "arclab"))]


@pytest.mark.parametrize("package", ALONE)
def test_a_package_s_wheel_has_its_files_and_no_others(package, tmp_path):
    source = ROOT / "packages" / package
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=source, check=True, timeout=120)
    [wheel] = tmp_path.iterdir()
    shutil.unpack_archive(wheel, tmp_path, "zip")
    [metadata] = set(tmp_path.iterdir()) - {wheel, tmp_path / package}
    installed = {path.relative_to(tmp_path / package) for path in (tmp_path / package).rglob("*.*")}
    assert installed == {Path("py.typed"), *(path.relative_to(source) for path in source.rglob("*.py"))}
    assert wheel.name.endswith("-py3-none-any.whl")
    assert (metadata / "licenses/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
