import json
import socket
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imsave

from arclab.tracking import STEP, Record, TrackedRun, Tracker

wandb = pytest.importorskip("wandb")


@pytest.fixture
def server():
    """A port of this machine that refuses every connection."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


def address(server):
    return f"127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_account(logged, tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("WANDB_BASE_URL", f"http://{address(server)}")


@pytest.fixture
def record(tmp_path):
    imsave(picture := tmp_path / "picture.png", np.eye(3))
    return Record(
        key="a/b", name="run", config={"seed": 3}, summary={"solved": True}, pictures={"picture": picture}
    )


@pytest.fixture
def attempts(monkeypatch):
    """The settings of each attempt to log. Each fails before its run starts."""
    seen = []

    def fail(settings, **_):
        seen.append(settings)
        raise OSError("no space")

    monkeypatch.setattr(wandb, "init", fail)
    return seen


def test_an_offline_run_holds_what_was_logged(tmp_path, record, logged):
    Tracker(tmp_path, group="baseline").log(record)

    [run] = logged()
    assert (run.start.project, run.group, run.start.display_name) == ("arclab", "baseline", "run")
    assert not run.start.host
    assert (run.config["seed"], run.summary["solved"]) == (3, True)
    picture = run.files[0].parent / "files" / run.points[-1]["picture/path"]
    assert picture.read_bytes() == record.pictures["picture"].read_bytes()
    assert not any(message.HasField("stats") or message.HasField("environment") for message in run.messages)


def test_a_run_has_the_commit_of_the_present_folder_or_else_dvcs(tmp_path, record, logged, monkeypatch):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], text=True, timeout=60).strip()

    git("init", "-q")
    git("-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-qm", "first", "--allow-empty")
    Tracker(tmp_path, group="baseline").log(record)
    monkeypatch.setenv("DVC_EXP_NAME", "brief-tern")
    monkeypatch.setenv("DVC_EXP_BASELINE_REV", "f" * 40)
    Tracker(tmp_path, group="baseline").log(replace(record, key="another"))
    found = [(run.config["commit"], run.config["experiment"]) for run in logged()]
    assert found == [(git("rev-parse", "HEAD"), None), ("f" * 40, "brief-tern")]


def test_a_server_that_is_slow_holds_up_no_caller(tmp_path, monkeypatch):
    answered, waits = threading.Event(), []
    monkeypatch.setattr(wandb, "init", lambda **_: waits.append(answered.wait(30)))
    run = TrackedRun(tracker := Tracker(tmp_path, group="baseline"), "run", {})
    run.log({"loss": 1.0, STEP: 0})
    run.close()
    answered.set()
    tracker.wait()
    assert waits == [True]


def test_a_table_is_logged_with_its_rows(tmp_path):
    frame = pd.DataFrame({"task": ["05269061"], "score": [np.inf], "dimension": [np.nan], "solved": [True]})
    Tracker(tmp_path, group="baseline").log(Record(key="k", name="results", tables={"runs": frame}))
    [path] = tmp_path.glob("wandb/offline-run-*/files/media/table/runs*")
    table = json.loads(path.read_bytes())
    assert (table["columns"], table["data"][0][::3]) == (list(frame), ["05269061", True])


def test_a_run_is_logged_once_whoever_asks_and_under_an_id_of_its_own(tmp_path, record, monkeypatch):
    monkeypatch.setenv("WANDB_RUN_ID", "parent01")
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep01")
    Tracker(tmp_path, group="baseline").log(record)
    later = Tracker(tmp_path, group="checkpoints")
    later.log(record)
    later.log(replace(record, key="diverged", summary={"score": np.inf}))
    assert len({path.stem for path in tmp_path.glob("wandb/offline-run-*/*.wandb")} - {"run-parent01"}) == 2
    assert wandb.setup().settings.run_id == "parent01"


@pytest.mark.parametrize(
    ("environment", "netrc", "modes"),
    [
        ({}, "", ["offline"]),
        ({}, "machine example.org login user password made-up", ["offline"]),
        ({}, "machine {server} login user password made-up", ["online"]),
        ({"WANDB_API_KEY": "made-up"}, "", ["online"]),
        ({"WANDB_API_KEY": "made-up", "WANDB_MODE": "offline"}, "", ["offline"]),
        ({"WANDB_API_KEY": "made-up", "WANDB_MODE": "disabled"}, "", []),
    ],
)
def test_it_goes_online_only_with_a_key(
    tmp_path, monkeypatch, record, attempts, server, environment, netrc, modes
):
    (tmp_path / "netrc").write_text(netrc.format(server=address(server)))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    Tracker(tmp_path, group="baseline", upload=True).log(record)
    assert [settings.mode for settings in attempts] == modes


@pytest.mark.parametrize("environment", [{}, {"WANDB_MODE": "online"}])
def test_a_key_alone_uploads_nothing(tmp_path, monkeypatch, record, attempts, environment):
    for name, value in {"WANDB_API_KEY": "made-up", **environment}.items():
        monkeypatch.setenv(name, value)
    Tracker(tmp_path, group="baseline").log(record)
    assert [settings.mode for settings in attempts] == ["offline"]


@pytest.mark.parametrize(("command", "modes"), [("offline", ["offline"]), ("disabled", [])])
def test_the_users_own_command_decides(tmp_path, monkeypatch, record, attempts, command, modes):
    subprocess.run([sys.executable, "-m", "wandb", command], check=True, capture_output=True, timeout=120)
    monkeypatch.setenv("WANDB_API_KEY", "made-up")
    Tracker(tmp_path / "runs", group="baseline", upload=True).log(record)
    assert [settings.mode for settings in attempts] == modes


def test_no_wait_is_endless_and_the_users_settings_come_first(tmp_path, monkeypatch, record, attempts):
    monkeypatch.setenv("WANDB_API_KEY", "made-up")
    (tmp_path / "wandb").mkdir()
    (tmp_path / "wandb" / "settings").write_text("[default]\nproject = mine\ninit_timeout = 300\n")
    Tracker(tmp_path / "runs", group="baseline", upload=True).log(record)
    [settings] = attempts
    assert (settings.project, settings.init_timeout, settings.finish_timeout) == ("mine", 300, 120)


@pytest.mark.parametrize("accepts", [False, True], ids=["refusing", "silent"])
def test_with_a_key_and_no_server_runs_are_kept_offline(
    tmp_path, monkeypatch, record, server, caplog, accepts
):
    if accepts:
        server.listen()
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "1")
    tracker = Tracker(tmp_path, group="baseline", upload=True)
    tracker.log(record)
    tracker.log(replace(record, key="another"))
    [warning] = [entry.message for entry in caplog.records if entry.name == "arclab.tracking"]
    assert "wandb sync" in warning
    assert len(list(tmp_path.glob("wandb/offline-run-*"))) == 2


def test_a_run_that_was_resumed_without_its_server_is_kept_offline(tmp_path, monkeypatch, logged):
    """W&B asks the server whether a run with an id exists, and holds on to the id if that fails."""
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "1")
    for step, upload in enumerate((False, True, False)):
        run = TrackedRun(tracker := Tracker(tmp_path, group="baseline", upload=upload), "run", {}, key="k")
        run.log({"loss": 1.0, STEP: step})
        run.close()
        tracker.wait()
    assert [[point["_step"] for point in run.points] for run in logged()] == [[0], [1, 2]]


def test_a_failure_is_one_warning_and_the_run_is_tried_again_later(tmp_path, record, attempts, caplog):
    tracker = Tracker(tmp_path, group="baseline")
    tracker.log(record)
    tracker.log(replace(record, key="another"))
    [warning] = [entry.message for entry in caplog.records if entry.levelname == "WARNING"]
    assert "no space" in warning
    assert len(attempts) == 1

    Tracker(tmp_path, group="baseline").log(record)
    assert len(attempts) == 2
