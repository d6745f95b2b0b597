import json
import os
import shutil
from concurrent.futures import Executor, Future
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from arc_tasks import Task
from arclab.cli import main
from arclab.execution import training
from arclab.execution.executors import Process

TINY = {
    "train": [
        {"input": [[1, 0], [0, 2]], "output": [[2, 0], [0, 1]]},
        {"input": [[0, 1], [1, 2]], "output": [[0, 2], [2, 1]]},
    ],
    "test": [{"input": [[2, 2], [1, 0]], "output": [[1, 1], [2, 0]]}],
}


@pytest.fixture
def tiny():
    return Task.from_json("tiny", TINY)


@pytest.fixture
def tiny_file(tmp_path):
    path = tmp_path / "tiny.json"
    path.write_text(json.dumps(TINY))
    return path


class AtOnce(Executor):
    def submit(self, call):
        future = Future()
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
        return future


@pytest.fixture(scope="session")
def at_once():
    return AtOnce()


@pytest.fixture(scope="session")
def _worker():
    with Process() as worker:
        yield worker


@pytest.fixture
def saves(_worker, monkeypatch):
    """Lends every lab one real worker, whose imports are paid once. Lists the steps between saves."""
    made, store = [], training._store

    def note(records, save, start):
        made.append((start, save.steps))
        store(records, save, start)

    worker = SimpleNamespace(submit=_worker.submit, shutdown=lambda wait=True: None)
    monkeypatch.setattr("arclab.execution.workers.Process", lambda: worker)
    monkeypatch.setattr(training, "_store", note)
    return made


@pytest.fixture
def in_process(saves, monkeypatch):
    """Makes this process the worker, so that a test can reach into what it runs."""
    worker = AtOnce()
    monkeypatch.setattr("arclab.execution.workers.Process", lambda: worker)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr(training, "_live", SimpleNamespace())
    return worker


@pytest.fixture
def arclab(saves, capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=end.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chromium-browser"))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
