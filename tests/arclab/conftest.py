import json
import threading
from types import SimpleNamespace

import pytest

from arc_tasks import Task
from arclab.cli import main
from arclab.execution.records import Save
from arclab.execution.workers import LocalWorker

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


@pytest.fixture(scope="session")
def _worker():
    yield (worker := LocalWorker())
    worker.stop()


@pytest.fixture
def saves(_worker, monkeypatch):
    """Lends every lab one real worker, whose imports are paid once. Lists the steps between saves."""
    made, guard = [], threading.Lock()

    def call(function, *arguments):
        with guard:
            result = _worker.call(function, *arguments)
        if isinstance(result, Save):
            made.append((arguments[2], result.steps))
        return result

    monkeypatch.setattr(
        "arclab.execution.workers.LocalWorker",
        lambda: SimpleNamespace(call=call, stop=lambda: None, stopped=False),
    )
    return made


@pytest.fixture
def in_process(monkeypatch):
    """Makes this process the worker, so that a test can reach into what it runs."""
    worker = SimpleNamespace(call=lambda function, *a: function(*a), stop=lambda: None, stopped=False)
    monkeypatch.setattr("arclab.execution.workers.LocalWorker", lambda: worker)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("arclab.execution.job._live", {})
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
