import json
import socket
import struct
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imsave

from arclab.tracking import Record, Tracker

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
def no_account(tmp_path, monkeypatch, server):
    wandb.teardown()  # or W&B keeps the settings that it read for an earlier test
    for name in ("WANDB_API_KEY", "WANDB_MODE", "WANDB_DIR", "WANDB_PROJECT", "WANDB_IDENTITY_TOKEN_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_BASE_URL", f"http://{address(server)}")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    yield
    wandb.teardown()


@pytest.fixture
def record(tmp_path):
    imsave(picture := tmp_path / "picture.png", np.eye(3))
    curves = {"loss": np.arange(400.0), "kl": np.ones(400)}
    return Record(
        key="a/b",
        name="run",
        config={"seed": 3},
        curves=curves,
        summary={"solved": True},
        pictures={"picture": picture},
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


def messages(folder):
    """W&B's offline log is LevelDB's: a header, then chunks of 7 bytes and a body, in blocks of 32 KiB."""
    [path] = folder.glob("*.wandb")
    data, at, body = path.read_bytes(), 7, b""
    while at < len(data):
        _, size, kind = struct.unpack_from("<IHB", data, at)
        body += data[at + 7 : at + 7 + size]
        at += 7 + size
        at += left if (left := -at % 32768) < 7 else 0
        if kind in (1, 4):
            yield wandb.proto.wandb_internal_pb2.Record.FromString(body)
            body = b""


def values(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_an_offline_run_holds_what_was_logged(tmp_path, record):
    Tracker(tmp_path, group="baseline").log(record)

    [folder] = tmp_path.glob("wandb/offline-run-*")
    logged = list(messages(folder))
    [run] = [message.run for message in logged if message.HasField("run")]
    assert (run.project, run.run_group, run.display_name) == ("arclab", "baseline", "run")
    assert not run.host
    assert values(run.config.update)["seed"] == 3
    points = [values(message.history.item) for message in logged if message.HasField("history")]
    assert [(p["_step"], p["loss"], p["kl"]) for p in points] == [
        (n + 4, n + 1.5, 1) for n in range(0, 400, 4)
    ]
    assert (folder / "files" / points[-1]["picture/path"]).read_bytes() == record.pictures[
        "picture"
    ].read_bytes()
    assert values(item for message in logged for item in message.summary.update)["solved"] is True
    assert not any(message.HasField("stats") or message.HasField("environment") for message in logged)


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
    later.log(replace(record, key="diverged at once", curves={"loss": []}, summary={"score": np.inf}))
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
    subprocess.run([sys.executable, "-m", "wandb", command], check=True, capture_output=True)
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


def test_a_failure_is_one_warning_and_the_run_is_tried_again_later(tmp_path, record, attempts, caplog):
    tracker = Tracker(tmp_path, group="baseline")
    tracker.log(record)
    tracker.log(replace(record, key="another"))
    [warning] = [entry.message for entry in caplog.records if entry.levelname == "WARNING"]
    assert "no space" in warning
    assert len(attempts) == 1

    Tracker(tmp_path, group="baseline").log(record)
    assert len(attempts) == 2
