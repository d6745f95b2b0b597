"""A stage's finished runs as DVC's data, so that `dvc push` and `dvc pull` carry them between run stores.

DVC is given a copy in `finished/`, as a checkout deletes the files that it doesn't know from its folders.
That copy is no output in `dvc.yaml` either: a clone that can't pull an output would run its stage again.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arclab import Lab
from arclab.execution.store import RunFolder, Store

FINISHED = Path("finished")
_PASSING = shutil.ignore_patterns("lease*", ".*")


class PullingStore(Store):
    """Takes in a pulled run when it is first asked for, and notes the keys that are asked for."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.asked = set[str]()

    def run(self, key: str) -> RunFolder:
        run = super().run(key)
        # A run of this machine stays as it is, since another processor's records wouldn't continue it.
        if key not in self.asked and not run.path.exists():
            copies = [*FINISHED.glob(f"*/{key}"), *FINISHED.glob(f"*/*/{key}")]
            if copies:
                self._take(
                    max(copies, key=lambda copy: len(list(copy.iterdir())))
                )  # a later stage adds records
        self.asked.add(key)
        return run

    def _take(self, copy: Path) -> None:
        self.create()
        with tempfile.TemporaryDirectory(prefix=".", dir=self.folder) as draft:
            whole = shutil.copytree(copy, Path(draft, copy.name), copy_function=shutil.copyfile)
            with suppress(OSError):  # another command was quicker
                whole.rename(self.folder / copy.name)


@contextmanager
def shared_runs(lab: Lab, stage: str, part: str | None) -> Iterator[None]:
    """Around a stage. Only committed packages take part, since a run's key doesn't show an edit."""
    own = lab.store
    if own.folder.resolve().name != "store" or not Path(".dvc").is_dir():
        yield
        return
    lab.store = store = PullingStore(own.folder)
    try:
        yield
    finally:
        lab.store = own
    runs = [path for key in sorted(store.asked) if (path := store.folder / key).is_dir()]
    # Without a remote, the file that `dvc add` leaves for git would point at data that nobody can pull.
    if runs and _dvc("remote", "list").stdout.strip():
        _hand_to_dvc(runs, FINISHED / stage / (part or ""))


def _hand_to_dvc(runs: list[Path], folder: Path) -> None:
    """A failure here mustn't fail the stage, whose tables are written."""
    try:
        shutil.rmtree(folder, ignore_errors=True)
        for run in runs:
            shutil.copytree(run, folder / run.name, ignore=_PASSING)
        _dvc("add", str(folder)).check_returncode()
    except (OSError, subprocess.CalledProcessError) as error:
        cause = " ".join(str(getattr(error, "stderr", error)).split())
        print(
            f"Warning: {folder} is not in DVC's cache, so `dvc push` won't send it: {cause}", file=sys.stderr
        )
    else:
        print(f"Its runs are in DVC's cache. To share them, run `dvc push` and commit {FINISHED}/")


def _dvc(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "dvc", *arguments], capture_output=True, text=True)
