"""Where this checkout's runs are kept, and which kernels they use.

DVC runs a queued or temporary experiment in a copy of the workspace, and then deletes the copy.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from loky import cpu_count

from arc_tasks import InputError
from arc_tasks.code import changed_since_build

ROOT = Path(__file__).resolve().parents[1]


def runs_folder() -> Path:
    """For all that git ignores. It is in the workspace, which DVC names to a copy too."""
    return Path(os.environ.get("DVC_ROOT", "."), "runs")


def store(*, on_cluster: bool = False) -> Path:
    """A run's key holds only its method's version, so a copy or an edit gets a store named by its code."""
    workspace = runs_folder().parent
    copied = not workspace.samefile(".")
    edits = subprocess.run("git status --porcelain packages", shell=True, cwd=ROOT, capture_output=True)
    if not (copied or edits.returncode or edits.stdout):
        return runs_folder() / "store"
    if copied and on_cluster and digest(ROOT) != digest(workspace):
        raise InputError("compute.scheduler: a cluster's workers can't run this experiment's own packages")
    return runs_folder() / "stores" / digest(ROOT)


def use_own_kernels() -> None:
    """Builds them, if the installed ones are from other C++. The build is kept for later stages."""
    chosen = os.environ.get("ARCLAB_KERNELS")
    folders = [Path(chosen)] if chosen else [Path(root, "program_search") for root in sys.path]
    built = next(filter(Path.exists, (folder / "kernels.sha256" for folder in folders)), None)
    if not (built and any(changed_since_build(each, built) for each in ROOT.glob("packages/*/kernels"))):
        return
    folder = runs_folder().resolve() / "kernels" / digest(ROOT, "packages/*/kernels/*")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "done").exists():
            print(f"The installed kernels are from other C++, so these are built in {folder}", flush=True)
            (folder / "CMakeCache.txt").unlink(missing_ok=True)  # a stopped build names its own copy
            build = 'cmake -S "$0" -B . -DCMAKE_BUILD_TYPE=Release && cmake --build . --parallel $1'
            if subprocess.run(["sh", "-c", build, ROOT, str(cpu_count())], cwd=folder).returncode:
                raise InputError(f"{ROOT}: the kernels can't be built; that needs CMake, and GCC or Clang")
            (folder / "done").touch()
    os.environ["ARCLAB_KERNELS"] = str(folder)


def digest(root: Path, pattern: str = "packages/**/[!.]*") -> str:
    files = (file for file in sorted(root.glob(pattern)) if file.is_file() and file.suffix != ".pyc")
    content = [
        (file.relative_to(root).parts, file.read_bytes()) for file in (root / "CMakeLists.txt", *files)
    ]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]
