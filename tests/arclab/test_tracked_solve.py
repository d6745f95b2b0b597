"""What `solve --wandb` logs, read back from W&B's offline files."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

import qwen_adapter
from arclab import Lab, RunSpec
from arclab.execution import training
from arclab.methods import make_method
from arclab.tracking import STEP, TrackedRun

SMALL = ("--set", "layers=1", "--wandb")


@pytest.fixture(autouse=True)
def quickly_in_process(in_process, monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # it would take longer than these runs


@pytest.fixture
def every_step_is_saved(monkeypatch):
    monkeypatch.setattr("arclab.Method.save_seconds", 0)
    monkeypatch.setattr("arclab.methods.QwenMethod.save_seconds", 0)


def stored_curves(task, name, **settings):
    lab = Lab("out/.runs")
    [result] = lab.stored([RunSpec(task, make_method(name, settings))])
    return lab.records(result.runs[0].spec).curves()


def test_nothing_is_logged_unasked_and_a_stored_run_is_logged_once(arclab, tiny_file, logged):
    command = "solve", tiny_file, "--method", "compressarc", "--steps", 2, "--seeds", 2, *SMALL
    arclab(*command[:-1])
    assert not logged()
    for _ in range(2):
        assert arclab(*command).err == ""
        assert [len(run.files) for run in logged()] == [1, 1, 1]
    assert [run.config["seed"] for run in logged("train")] == [0, 1]
    assert len({run.group for run in logged()}) == 1


@pytest.mark.parametrize("name", ["compressarc", "conditioned", "qwen"])
@pytest.mark.usefixtures("every_step_is_saved")
def test_curves_are_logged_while_a_run_trains(name, arclab, tiny, tiny_file, logged, saves, monkeypatch):
    settings = {"steps": 12, "layers": 1}
    if name == "qwen":
        sizes = {"hidden": 16, "intermediate": 16, "layers": 1, "heads": 1, "key_value_heads": 1}
        qwen_adapter.save(qwen_adapter.create(qwen_adapter.Shape(**sizes, stride=4)), "model")
        settings = {"steps": 12, "model": "model", "views": 1, "max_side": 2, "least_candidates": 2}
    made, log = {}, TrackedRun.log

    def note(run, row):
        made.update({row[STEP]: saves[-1][1]} if "loss" in row else {})
        log(run, row)

    monkeypatch.setattr(TrackedRun, "log", note)
    assert arclab("solve", tiny_file, "--method", name, "--set", json.dumps(settings), "--wandb").err == ""

    assert made == {4: 5, 9: 10, 11: 12}
    [run], curves = logged("train"), stored_curves(tiny, name, **settings)
    assert curves.keys() == ({"loss"} if name == "qwen" else {"loss", "kl", "reconstruction"})
    for curve, values in curves.items():
        means = [part.mean() for part in np.split(values, [5, 10])]
        assert [point[curve] for point in run.points] == pytest.approx(means)
    assert run.config.keys() >= {*make_method(name, settings).settings(), "commit", "experiment"}
    assert run.config.items() >= (settings | {"task": "tiny", "method": name}).items()
    assert (run.summary["status"], type(run.summary["solved"])) == ("done", bool)


@pytest.mark.usefixtures("every_step_is_saved")
def test_a_run_that_is_interrupted_or_made_longer_is_one_run(arclab, tiny_file, logged, monkeypatch):
    command, store = ("solve", tiny_file, "--method", "compressarc", *SMALL), training._store

    def interrupt(records, save, start):
        if start == 7:
            raise KeyboardInterrupt
        store(records, save, start)

    with monkeypatch.context() as patch:
        patch.setattr(training, "_store", interrupt)
        assert arclab(*command, "--steps", 10).status == 130
    arclab(*command, "--steps", 10)
    [score] = logged("score")
    assert (len(score.files), score.summary["finished"]) == (2, 1)
    arclab(*command, "--steps", 15)
    [run] = logged("train")
    assert (len(run.files), run.config["steps"]) == (3, 15)
    assert [(point["_step"], point[STEP]) for point in run.points] == [(4, 4), (9, 9), (14, 14)]

    for folder in Lab("out/.runs").store.runs():
        folder.path.rename(f"moved-{time.monotonic_ns()}")
    arclab(*command, "--steps", 5)
    assert [len(run.points) for run in logged("train")] == [3, 1]


def test_a_solver_logs_its_score_and_a_row_for_each_task(arclab, tiny_file, logged, tmp_path):
    task = json.loads(tiny_file.read_bytes())
    tests = {"wrong": task["test"][0] | {"output": [[9]]}, "unknown": {"input": [[1, 2]]}}
    for name, test in tests.items():
        Path(f"{name}.json").write_text(json.dumps(task | {"test": [test]}))
    arclab(
        "solve", "25ff71a9", "wrong.json", "unknown.json", "--method", "search", "--effort", 0.01, "--wandb"
    )

    [run] = logged()
    totals = {name: run.summary[name] for name in ("score", "solved", "with_answers", "finished")}
    assert totals == {"score": 0.5, "solved": 1, "with_answers": 2, "finished": 3}
    assert [point["finished"] for point in run.points] == [0, 1, 2, 3, 3]
    verdicts = {row["task"]: row["verdict"] for row in run.rows}
    assert verdicts == {"25ff71a9": "right", "wrong": "wrong", "unknown": "unknown"}
    assert run.rows[0]["program"] in Path("out/programs/25ff71a9.arc").read_text()
    [artifact] = [message.artifact for message in run.messages if message.HasField("artifact")]
    sent = {Path(each.local_path).read_bytes() for each in artifact.manifest.contents if ".png" in each.path}
    assert sent == {Path(f"out/{id}.png").read_bytes() for id in verdicts}


def test_the_sweep_files_trial_is_the_score_with_the_agents_settings(arclab, tiny_file, logged, monkeypatch):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    sweep = yaml.safe_load((Path(__file__).parents[2] / "sweep.yaml").read_bytes())
    chosen = {name: own.get("min") or own.get("values", [2])[-1] for name, own in sweep["parameters"].items()}
    given = create_sweep_command_args({"args": {name: {"value": value} for name, value in chosen.items()}})
    options = [each for each in sweep["command"] if each.startswith("-")]
    assert (sweep["command"][:2], sweep["command"][-1]) == (["arclab", "solve"], "${args_json}")
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep01")
    monkeypatch.setenv("WANDB_RUN_ID", "trial01")
    assert arclab("solve", tiny_file, *options, *given["args_json"]).status == 0

    [trial], [run] = logged("score"), logged("train")
    assert (trial.start.run_id, trial.start.sweep_id, run.start.sweep_id) == ("trial01", "sweep01", "")
    assert sweep["metric"]["name"] in trial.summary
    assert run.config.items() >= chosen.items()


def test_settings_as_json_are_checked(arclab, tiny_file):
    for text, cause in (('{"layers": 0}', "layers must be"), ('{"layers"', "is no JSON object")):
        done = arclab("solve", tiny_file, "--method", "conditioned", "--set", text)
        assert (done.status, done.err.count("\n"), cause in done.err) == (2, 1, True)


@pytest.mark.parametrize("part", ["wandb.init", "wandb.Run.log", "wandb.Run.finish", "wandb.Table"])
def test_a_failure_of_wandb_is_one_line_and_fails_no_run(part, arclab, tiny_file, logged, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("broken")

    with monkeypatch.context() as patch:
        patch.setattr(part, fail)
        done = arclab("solve", tiny_file, "--method", "compressarc", "--steps", 6, *SMALL)
    assert (done.status, done.err.count("\n"), "broken" in done.err) == (0, 1, True)
    assert json.loads(Path("out/results.json").read_bytes())["tasks"]["tiny"]["status"] == "done"
